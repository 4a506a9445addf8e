"""What is true of Kubernetes, whatever the policies say."""
