"""What the policies would make of the objects that a cluster already holds."""
