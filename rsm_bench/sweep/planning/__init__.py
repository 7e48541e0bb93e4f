"""From a config to work units."""
