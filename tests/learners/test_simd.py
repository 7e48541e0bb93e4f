import numpy as np
from numba import njit
from scipy.special import xlogy

from rsm_bench.kernels.simd import LANES, address, exp, load, store, x_log_x


@njit
def apply_both(x, exps, entropies):
    for i in range(0, len(x), LANES):
        store(address(exps), i, exp(0.0 - load(address(x), i)))
        store(address(entropies), i, x_log_x(load(address(x), i)))


def test_vector_exp_and_log_match_the_library():
    x = np.concatenate([[0.0, 1.0], np.geomspace(1e-200, 1e12, 16 * 500 - 2)])
    exps, entropies = np.empty_like(x), np.empty_like(x)
    apply_both(x, exps, entropies)
    np.testing.assert_allclose(exps, np.exp(-x), rtol=1e-13, atol=1e-300)
    np.testing.assert_allclose(entropies, xlogy(x, x), rtol=1e-14)
