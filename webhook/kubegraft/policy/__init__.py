"""The policy language: loading, matching, and what each kind of policy does with a request."""
