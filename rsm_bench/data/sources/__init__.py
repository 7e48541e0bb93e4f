"""Data that is no file of the user's: bundled, generated, in memory, or on OpenML."""
