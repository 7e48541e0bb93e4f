"""Combiners turn the members' outputs into one. `interface` says how."""
