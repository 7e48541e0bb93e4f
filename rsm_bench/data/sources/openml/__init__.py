"""Datasets, tasks and suites from OpenML, through a checksummed cache."""
