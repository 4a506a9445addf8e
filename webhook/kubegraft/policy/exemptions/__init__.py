"""Exemption: except this, until then, because. The evaluators of the other kinds consult it."""
