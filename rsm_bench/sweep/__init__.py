"""From a validated config to a plan, work units, stored results and their MLflow mirror."""
