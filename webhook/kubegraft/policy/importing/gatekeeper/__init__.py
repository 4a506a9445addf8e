"""The mutators of Gatekeeper."""
