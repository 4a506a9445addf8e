"""What a client may cost us. Sizes are in bytes, and times in seconds."""

from typing import Final

MAX_HEAD: Final = 64 << 10
# A review holds two objects, and the API server takes up to 3 MiB for each.
MAX_BODY: Final = 8 << 20
# A map or list of two bytes in the body takes up to 190 once parsed, so their number is limited too.
MAX_BRACKETS: Final = 2_000_000
MAX_PREVIEW: Final = 3 << 20

# The API server keeps 25 idle connections, and opens one more for each call in progress.
MAX_CONNECTIONS: Final = 4096
# The total size of requests that are arriving or waiting, and of replies that are not yet read.
MAX_BUFFERED: Final = 64 << 20
# A larger body is never parsed on the event loop.
LARGE_BODY: Final = 256 << 10
# The total size of the bodies that threads work on. Parsed, a body can take thirty times its size.
PARSED_BYTES_PER_CALLER: Final = 1 << 20
PARSED_BYTES: Final = MAX_BODY + PARSED_BYTES_PER_CALLER

HANDSHAKE_TIME: Final = 10
REQUEST_TIME: Final = 10
# The API server keeps an idle connection for 90 s, and does not retry a call that meets a closing one.
IDLE_TIME: Final = 120
# How long a refused client may go on sending. Closing at once would reset it before it reads why.
LINGER_TIME: Final = 2
# At shutdown, how long an idle connection stays open, so that one more reply can tell it to close.
DRAIN_IDLE_TIME: Final = 2

EVENT_LOOP_TIME: Final = 0.025
DEFAULT_REVIEW_TIME: Final = 10
MAX_REVIEW_TIME: Final = 30
THREADS: Final = 32
THREADS_PER_CALLER: Final = 4
