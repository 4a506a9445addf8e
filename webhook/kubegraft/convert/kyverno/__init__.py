"""The mutate rules of Kyverno."""
