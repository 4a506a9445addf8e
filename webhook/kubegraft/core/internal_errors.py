"""What is said of an error that nothing expected. Never its text, which may quote an object."""


def report(error: Exception, **log_fields: object) -> str:
    """Logs the stack, and returns words for the client."""
    import logging  # slow to import, and a command logs nothing else

    logging.getLogger(__name__).error("internal error", exc_info=error, extra=log_fields)
    return f"an internal error ({type(error).__name__}); kubegraft's log has the stack"
