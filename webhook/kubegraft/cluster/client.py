"""Plain JSON calls to the API server, on the kubernetes client's credentials and transport.

Its typed APIs and models stay unimported: they would double the server's memory.
"""

import contextlib
import select
import time
from collections.abc import Iterator, Mapping
from urllib.parse import quote, urlencode

import msgspec
import urllib3

from kubegraft import __version__
from kubegraft.cluster.options import ClusterConfig
from kubegraft.cluster.path_keys import without_keys
from kubegraft.cluster.transport import REST, ConfigException, Transport
from kubegraft.core.jsonvalues import Json, JsonObject, dig

TIMEOUT = 10.0
KUBECTL_RETRIES = 10

JSON_PATCH = "application/json-patch+json"
MERGE_PATCH = "application/merge-patch+json"
APPLY_PATCH = "application/apply-patch+yaml"

_JSON = "application/json"
_METADATA = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
_METADATA_LIST = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
_PAGE_SIZE = 200


class ClusterError(Exception):
    """A call failed."""


class Unreachable(ClusterError):
    """No answer came."""


class ApiError(ClusterError):
    """The API server said no. Its message for a refused write can quote the object."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


class NotFound(ApiError):
    pass


class Conflict(ApiError):
    """Someone else wrote first."""


class Gone(ApiError):
    """The resourceVersion or the page is too old: list again."""

    #: For a page: a `continue` token for the rest of the list, as that is now.
    resume = ""


def resource_path(api_version: str, plural: str, namespace: str = "", name: str = "") -> str:
    root = ["apis", *api_version.split("/", 1)] if "/" in api_version else ["api", api_version]
    segments = [*root, *(["namespaces", namespace] if namespace else []), plural, *([name] if name else [])]
    return "".join(f"/{quote(segment, safe='')}" for segment in segments)


class EventStream:
    """Yields each event's type and object."""

    def __init__(self, answer: urllib3.HTTPResponse) -> None:
        self._answer = answer
        self._descriptor = answer.fileno()

    def __iter__(self) -> Iterator[tuple[str, JsonObject]]:
        return map(_event, self._answer)

    def has_unread(self) -> bool:
        """Whether something has arrived that the reading thread has not got to. Never waits."""
        poll = select.poll()
        poll.register(self._descriptor, select.POLLIN)
        return bool(poll.poll(0))


class Client:
    """Safe across threads. Raises InputError for a bad `connection`, and later only ClusterError."""

    def __init__(self, connection: ClusterConfig, *, retries: int = 0) -> None:
        """`retries` is for callers that can wait as long as a busy API server asks."""
        self._transport = Transport(connection)
        self._retries = retries
        self.server = self._transport.server
        #: The one that kubectl would use without `-n`.
        self.namespace = self._transport.context.namespace or "default"

    @property
    def destination(self) -> str:
        """Where writes go and as whom, for a person to check."""
        context = self._transport.context
        user = f' as "{context.user["as"]}"' if "as" in context.user else ""
        return (f'context "{context.name}" ({self.server})' if context.name else self.server) + user

    def close(self) -> None:
        self._transport.rest.close()

    def get(self, path: str, *, metadata_only: bool = False, timeout: float = TIMEOUT) -> JsonObject:
        return _decode(self.get_bytes(path, metadata_only=metadata_only, timeout=timeout))

    def get_bytes(self, path: str, *, metadata_only: bool = False, timeout: float = TIMEOUT) -> bytes:
        with self._call("GET", path, accept=_METADATA if metadata_only else _JSON, timeout=timeout) as answer:
            return answer.data

    def pages(
        self, path: str, query: Mapping[str, str] | None = None, *, metadata_only: bool = False
    ) -> Iterator[JsonObject]:
        """One consistent list, a page at a time. Items of built-in kinds have no `apiVersion` or `kind`."""
        paging = {"limit": str(_PAGE_SIZE), **(query or {})}
        accept = _METADATA_LIST if metadata_only else _JSON
        while True:
            with self._call("GET", f"{path}?{urlencode(paging)}", accept=accept) as answer:
                page = _decode(answer.data)
            yield page
            if not page["metadata"].get("continue"):
                return
            paging["continue"] = page["metadata"]["continue"]

    def items(self, path: str, query: Mapping[str, str] | None = None) -> Iterator[JsonObject]:
        for page in self.pages(path, query):
            yield from page.get("items") or ()

    @contextlib.contextmanager
    def watch(
        self, path: str, query: Mapping[str, str], *, seconds: int, metadata_only: bool = False
    ) -> Iterator[EventStream]:
        """The API server ends the stream after `seconds`."""
        watching = {"watch": "true", "allowWatchBookmarks": "true", "timeoutSeconds": seconds, **query}
        accept = _METADATA if metadata_only else _JSON
        url = f"{path}?{urlencode(watching)}"
        with self._call("GET", url, accept=accept, timeout=seconds + TIMEOUT) as answer:
            yield EventStream(answer)

    def create(self, path: str, body: JsonObject) -> JsonObject:
        return self._write("POST", path, body, _JSON)

    def replace(self, path: str, body: JsonObject) -> JsonObject:
        return self._write("PUT", path, body, _JSON)

    def patch(self, path: str, patch: Json, content_type: str = MERGE_PATCH) -> JsonObject:
        return self._write("PATCH", path, patch, content_type)

    def delete(self, path: str, *, timeout: float = TIMEOUT) -> None:
        with contextlib.suppress(NotFound), self._call("DELETE", path, timeout=timeout) as answer:
            answer.drain_conn()

    def warnings_on_create(self, path: str, body: JsonObject) -> list[str]:
        """Makes a dry run, and gives its Warning headers."""
        with self._call("POST", f"{path}?dryRun=All", body) as answer:
            answer.drain_conn()
            return answer.headers.getlist("Warning")

    def require_ready(self, timeout: float = TIMEOUT) -> None:
        """Call before believing that an API does not exist: a starting API server may not serve it yet."""
        self.get_bytes("/readyz", timeout=timeout)

    def _write(self, method: str, path: str, body: Json, content_type: str) -> JsonObject:
        with self._call(method, path, body, content_type=content_type) as answer:
            return _decode(answer.data)

    @contextlib.contextmanager
    def _call(
        self,
        method: str,
        path: str,
        body: Json = None,
        *,
        accept: str = _JSON,
        content_type: str = _JSON,
        timeout: float = TIMEOUT,
    ) -> Iterator[urllib3.HTTPResponse]:
        headers = {"Accept": accept, "Content-Type": content_type, "User-Agent": f"kubegraft/{__version__}"}
        try:
            timeouts = (min(timeout, TIMEOUT), timeout)
            for retries_left in range(self._retries, -1, -1):
                sent = self._transport.identity_headers() | headers
                call = self._transport.rest.request(method, self.server + path, sent, body, None, timeouts)
                with call.response as answer:
                    if answer.status < 300:
                        yield answer
                        return
                    if not retries_left or (seconds := _retry_after(answer)) is None:
                        raise _refusal(answer)
                    answer.drain_conn()
                time.sleep(seconds)
        except (urllib3.exceptions.HTTPError, OSError, ConfigException) as error:
            raise Unreachable(f"cannot reach the API server at {self.server}: {error}") from error
        except REST.ApiException as error:  # how the transport reports a failed TLS handshake
            reason = " ".join(error.reason.split())
            raise Unreachable(f"cannot reach the API server at {self.server}: {reason}") from error


def _retry_after(answer: urllib3.HTTPResponse) -> int | None:
    """The seconds after which a busy API server wants the same call again."""
    seconds = answer.headers.get("Retry-After", "")
    return int(seconds) if (answer.status == 429 or answer.status >= 500) and seconds.isdecimal() else None


def _decode(data: bytes) -> JsonObject:
    try:
        return msgspec.json.decode(data, type=JsonObject)
    except (msgspec.DecodeError, RecursionError) as error:
        raise Unreachable("the API server's answer is cut short, or is not JSON") from error


def _event(line: bytes) -> tuple[str, JsonObject]:
    event = _decode(line)
    if event["type"] == "ERROR":
        raise _error(event["object"].get("code", 500), event["object"].get("message", ""))
    return event["type"], event["object"]


def _refusal(answer: urllib3.HTTPResponse) -> ApiError:
    message = f"the API server answered {answer.status} {answer.reason}"
    status: JsonObject = {}
    with contextlib.suppress(Unreachable):
        status = _decode(answer.data)
    error = _error(answer.status, without_keys(status.get("message") or message))
    if isinstance(error, Gone):
        error.resume = dig(status, "metadata", "continue") or ""
    return error


def _error(code: int, message: str) -> ApiError:
    return {404: NotFound, 409: Conflict, 410: Gone}.get(code, ApiError)(code, message)
