"""Fit and apply many members on one training set."""
