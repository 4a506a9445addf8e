"""What a client may cost us. Sizes are in bytes, and times in seconds."""

MAX_HEAD = 64 << 10
# A review holds two objects, and the API server takes up to 3 MiB for each.
MAX_BODY = 8 << 20
MAX_PREVIEW = 3 << 20

# Bodies larger than this share one allowance of memory. They also share one thread, since a parsed body can
# take thirty times its size.
LARGE_BODY = 256 << 10
MAX_LARGE_BODIES = 64 << 20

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
