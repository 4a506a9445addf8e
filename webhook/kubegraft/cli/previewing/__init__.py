"""The parts of `kubegraft preview`."""
