"""From overrides and YAML files to validated settings and definitions."""
