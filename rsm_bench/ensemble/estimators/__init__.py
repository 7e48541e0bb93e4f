"""The ensembles as scikit-learn estimators."""
