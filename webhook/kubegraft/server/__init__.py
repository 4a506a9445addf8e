"""The Flask app and its gunicorn set-up."""
