"""Compute and score one work unit."""
