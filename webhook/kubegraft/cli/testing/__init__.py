"""The parts of `kubegraft test`."""
