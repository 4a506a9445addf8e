"""Keeps glibc from holding memory that the server has freed. With another C library, these do nothing."""

import ctypes

_LIBC = ctypes.CDLL(None)
_IS_GLIBC = hasattr(_LIBC, "malloc_trim")
_M_ARENA_MAX = -8


def use_one_heap() -> None:
    """Each thread would get a heap of its own, which grows to the largest job that it has seen."""
    if _IS_GLIBC:
        _LIBC.mallopt(_M_ARENA_MAX, 1)


def trim() -> None:
    """Gives free pages in the middle of the heap back to the system, which `free` never does."""
    if _IS_GLIBC:
        _LIBC.malloc_trim(0)
