"""The parts of `kubegraft scan`."""
