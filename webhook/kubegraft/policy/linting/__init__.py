"""The warnings of `kubegraft lint`."""
