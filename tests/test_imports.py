import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "rsm_bench"
MAY_IMPORT = {
    "kernels": set(),
    "learners": {"kernels"},
    "ensemble": {"learners", "kernels"},
    "data": set(),
    "sweep": {"data", "ensemble", "learners", "kernels"},
    "analysis": set(),
    "commands": {"sweep", "analysis", "data"},
}


def test_every_folder_is_a_layer():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == MAY_IMPORT.keys()


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_imports_point_one_way(layer):
    source = "".join(path.read_text(encoding="utf-8") for path in (PACKAGE / layer).rglob("*.py"))
    # The entry point returns the analysis's Study. Nothing else in the sweep may reach that far.
    source = source.replace((PACKAGE / "sweep/run.py").read_text(encoding="utf-8"), "")
    imported = set(re.findall(r"(?:from|import) rsm_bench(?:\.| import )(\w+)", source))
    assert imported & MAY_IMPORT.keys() <= MAY_IMPORT[layer] | {layer}


@pytest.mark.parametrize(
    ("statement", "unwanted"),
    [
        (
            "from rsm_bench import RandomSubspaceClassifier, RaSEClassifier, Rotation",
            "hydra mlflow openml matplotlib",
        ),
        ("import rsm_bench.cli", "numpy pandas sklearn"),
        ("import rsm_bench.analysis", "sklearn numba"),
        # MLflow's process starts after this, to load beside them.
        ("import rsm_bench.commands.run", "sklearn numba matplotlib mlflow"),
    ],
)
def test_heavy_libraries_stay_out(statement, unwanted):
    program = f"{statement}\nimport sys\nprint(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    )
    assert not set(unwanted.split()) & set(loaded.stdout.split())


def test_the_code_version_covers_every_file_that_computes_a_score():
    from rsm_bench.sweep.storage.fingerprint import COMPUTING_FILES

    for folder in "kernels", "learners", "ensemble", "sweep/scoring":
        assert set((PACKAGE / folder).rglob("*.py")) <= set(COMPUTING_FILES)
    assert all(path.is_file() for path in COMPUTING_FILES)


def test_a_kernel_calls_only_code_whose_change_renews_its_cache():
    from numba.core.dispatcher import Dispatcher

    from rsm_bench.kernels.compiling import SOURCES

    callees = set()
    for path in PACKAGE.rglob("*.py"):
        if "rsm_bench.kernels" in path.read_text(encoding="utf-8"):
            module = import_module(".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts))
            kernels = [value for value in vars(module).values() if isinstance(value, Dispatcher)]
            callees |= {Path(kernel.py_func.__code__.co_filename) for kernel in kernels} - {path}
    assert PACKAGE / "learners/tree/splits.py" in callees
    assert callees <= set(SOURCES)
