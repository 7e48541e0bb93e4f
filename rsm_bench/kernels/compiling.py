"""The decorators that compile kernels with Numba."""

import hashlib
from collections.abc import Callable
from functools import partial
from typing import Any

from numba import njit

from rsm_bench.files import sources

_compile: Any = partial(njit, error_model="numpy")
SOURCES = sources("kernels", "learners")  # of all that a kernel may call
_VERSION = hashlib.sha256(b"".join(path.read_bytes() for path in SOURCES)).hexdigest()[:8]


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Compiled at its first call, cached on disk, and run without the GIL."""
    # Numba's cache watches a kernel's own file only, not those of the functions it calls.
    function.__qualname__ += f"_{_VERSION}"
    try:
        return _compile(cache=True, nogil=True, **options)(function)
    except RuntimeError:  # neither the install nor the user's cache folder can be written
        return _compile(nogil=True, **options)(function)


# These two allocate nothing, so they can do without reference counts, which threads fight over.
# They must not return an array either, not even a view: its memory would be freed twice.
lean_kernel = partial(kernel, _nrt=False)
inlined: Callable[..., Any] = _compile(
    forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False
)
