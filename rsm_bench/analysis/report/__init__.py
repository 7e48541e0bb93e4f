"""The report, its exports and its short forms."""
