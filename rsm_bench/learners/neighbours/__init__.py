"""The tuned path for nearest neighbours."""
