"""Sparse tables for the tests, and their files."""

from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.io import savemat
from sklearn.datasets import dump_svmlight_file


def sparse_table(n_rows=90, n_columns=40, share=0.15):
    """An array of mostly zeros, without ties, and three classes that its first columns tell."""
    random = np.random.default_rng(0)
    y = np.arange(n_rows) % 3
    shares = np.full((n_rows, n_columns), share)
    shares[:, :6] = np.where(np.arange(6) % 3 == y[:, None], 0.6, 0.05)
    values = random.uniform(0.5, 3, shares.shape) * random.uniform(0.1, 10, n_columns)
    return (values * (random.random(shares.shape) < shares)).round(6), y


def huge_table(n_rows=3000, n_columns=120_000):
    """Past every limit for a dense table. Only its first two columns tell the two classes."""
    random = np.random.default_rng(0)
    y = np.arange(n_rows) % 2
    told = sparse.csr_array(np.eye(2)[y] * (random.random((n_rows, 1)) < 0.4))
    rest = sparse.random_array((n_rows, n_columns - 2), density=1e-4, rng=random)
    return sparse.hstack([told, rest], format="csr"), y


def write_arff(name, X, y):
    X = sparse.csr_array(X)
    lines = [f"@attribute x{i} numeric" for i in range(X.shape[1])]
    lines += [f"@attribute label {{{','.join(map(str, np.unique(y)))}}}", "@data"]
    for start, stop, label in zip(X.indptr[:-1], X.indptr[1:], y, strict=True):
        pairs = zip(X.indices[start:stop], X.data[start:stop], strict=True)
        cells = [f"{i} {'?' if np.isnan(value) else value}" for i, value in pairs]
        lines.append("{" + ",".join([*cells, f"{X.shape[1]} {label}"]) + "}")
    Path(name).write_text("\n".join(lines))


def write_npz(name, X, y):
    sparse.save_npz(name, sparse.csr_array(X))
    with np.load(name) as stored:
        parts = dict(stored)
    np.savez(name, **parts, y=y)


WRITERS = {
    "mine.svm": lambda name, X, y: dump_svmlight_file(X, y, name),
    "mine.mat": lambda name, X, y: savemat(name, {"X": sparse.csc_array(X), "y": y}),
    "mine.npz": write_npz,
    "mine.arff": write_arff,
}
