"""Review in, decision out. Knows no HTTP and no cluster."""
