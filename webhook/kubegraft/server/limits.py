"""What a client may cost us. Sizes are in bytes, and times in seconds."""

MAX_HEAD = 64 << 10
# A review holds two objects, and the API server takes up to 3 MiB for each.
MAX_BODY = 8 << 20
# Parsed, each map or list takes up to 190 bytes, for as few as two in the body.
MAX_BRACKETS = 2_000_000
MAX_PREVIEW = 3 << 20

# The API server keeps 25 idle connections, and opens one more for each call in progress.
MAX_CONNECTIONS = 4096
# Of requests that are arriving or waiting, and of replies that their clients have not read.
MAX_BUFFERED = 64 << 20
# A larger body is never parsed on the event loop.
LARGE_BODY = 256 << 10
# Of the bodies that threads are working on. Parsed, a body can take thirty times its size.
PARSED_BYTES_PER_CALLER = 1 << 20
PARSED_BYTES = MAX_BODY + PARSED_BYTES_PER_CALLER

HANDSHAKE_TIME = 10
REQUEST_TIME = 10
# The API server keeps an idle connection for 90 s, and does not retry a call that meets a closing one.
IDLE_TIME = 120
# For a client that is still sending to read our refusal, which a reset would throw away.
LINGER_TIME = 2
# At shutdown, for an idle connection to be used once more and told to close.
DRAIN_IDLE_TIME = 2

EVENT_LOOP_TIME = 0.025
DEFAULT_REVIEW_TIME = 10
MAX_REVIEW_TIME = 30
THREADS = 32
THREADS_PER_CALLER = 4
