"""The tuned path for decision trees."""
