"""PatchPolicies: their verbs, and the rules under which a set of them changes an object."""
