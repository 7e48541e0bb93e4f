"""Run work units in supervised processes, here or on a cluster."""
