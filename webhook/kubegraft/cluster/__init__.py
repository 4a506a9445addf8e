"""All use of the Kubernetes API: watches, discovery, status, certificates, registration and Events."""
