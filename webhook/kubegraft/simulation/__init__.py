"""Plays the API server around `decide()`, for `preview`, `test`, `scan` and the API."""
