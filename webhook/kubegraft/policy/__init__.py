"""The policy language: loading, matching, and what PatchPolicies and AccessPolicies do with a request."""
