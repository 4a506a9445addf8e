"""Converts the policies of other admission controllers to PatchPolicies, exactly or not at all."""
