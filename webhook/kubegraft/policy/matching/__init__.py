"""Which requests a policy is for: kinds, paths, conditions and selectors."""
