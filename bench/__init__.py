"""kubegraft beside its peers. Run it with `make bench`; docs/performance.md describes the measures."""
