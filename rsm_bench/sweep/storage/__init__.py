"""Keep finished work, under names that say what decided it."""
