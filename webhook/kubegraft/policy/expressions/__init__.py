"""Paths, conditions and computed values, which every kind of policy shares."""
