"""Stands in for the API server around the decision function, for commands that have no cluster to ask."""
