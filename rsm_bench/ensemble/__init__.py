"""Draw subspaces and rows, combine members, and wrap both as scikit-learn estimators."""
