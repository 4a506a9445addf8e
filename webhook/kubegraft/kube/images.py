"""Image references, read as a container runtime reads them."""

DOCKER_HUB = "docker.io"
_HUB_ALIASES = frozenset({"index.docker.io", "registry-1.docker.io"})


def split(image: str) -> tuple[str, str, str]:
    """The name, the tag and the digest. A part that is absent is empty."""
    name, _, digest = image.partition("@")
    if name.rfind(":") > name.rfind("/"):  # an earlier colon is a registry's port
        name, _, tag = name.rpartition(":")
        return name, tag, digest
    return name, "", digest


def is_registry(segment: str) -> bool:
    """Whether a name's first segment is a host, rather than an account on Docker Hub."""
    return "." in segment or ":" in segment or segment == "localhost" or segment != segment.lower()


def full_name(name: str) -> list[str]:
    """Its segments, with what is implied: `nginx` is `docker.io`, `library` and `nginx`."""
    segments = name.split("/")
    host, *path = segments if len(segments) > 1 and is_registry(segments[0]) else [DOCKER_HUB, *segments]
    host = DOCKER_HUB if host.lower() in _HUB_ALIASES else host.lower()
    return [host, "library", *path] if host == DOCKER_HUB and len(path) == 1 else [host, *path]
