"""ValidationPolicy: what an object must look like."""
