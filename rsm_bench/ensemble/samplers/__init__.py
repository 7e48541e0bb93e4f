"""Samplers choose each member's attributes. `interface` says how; each other file is one."""
