"""HTTP/1.1 on an event loop, under the Flask app."""
