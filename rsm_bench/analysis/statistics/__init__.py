"""Tests and intervals, on plain numbers."""
