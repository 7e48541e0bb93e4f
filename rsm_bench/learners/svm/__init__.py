"""Support vector machines: classifiers, regressors and detectors on one solver."""
