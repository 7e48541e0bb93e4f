"""One-class models and their tuned path."""
