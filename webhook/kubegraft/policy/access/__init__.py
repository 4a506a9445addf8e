"""AccessPolicy: refusals by name, label, content or changed field."""
