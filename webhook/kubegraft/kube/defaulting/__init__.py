"""What the API server does to an object before a webhook sees it."""
