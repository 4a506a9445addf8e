"""PolicyTest documents: reading, running and updating them."""
