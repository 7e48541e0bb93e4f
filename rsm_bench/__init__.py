"""The random subspace method: fast scikit-learn estimators and a benchmark suite."""

import lazy_loader

# `__init__.pyi` lists the public names. Each is imported on first use, so that `rsm-bench --help`
# does not wait for scikit-learn.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
