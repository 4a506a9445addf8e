"""Files that are read again when they change, without ever losing the last good version."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeAlias

from kubegraft.core.errors import InputError, Problem, file_error

Contents: TypeAlias = dict[str, bytes]  # by file name


class Reloader:
    """Hands the contents of some files to `use`, which takes all of them or raises InputError.

    Contents are compared, because a mounted file changes by a swap of links that file events miss.
    """

    def __init__(
        self,
        find_files: Callable[[], Iterable[Path]],
        use: Callable[[Contents], None],
        start_from: Contents | None = None,
    ) -> None:
        self._find_files = find_files
        self._use = use
        self.in_use: Contents = {}
        self._accept(self._read() if start_from is None else start_from)
        self._seen = self.in_use
        self._judged: Contents | None = self.in_use

    def poll(self) -> bool:
        """Whether good contents were just put to use. A change must look the same in two polls running."""
        try:
            contents = self._read()
        except InputError:
            self._judged = None
            raise
        was_seen, self._seen = contents == self._seen, contents
        if not was_seen or contents == self._judged:
            return False
        self._judged = contents
        self._accept(contents)
        return True

    def _read(self) -> Contents:
        try:
            return {str(path): path.read_bytes() for path in self._find_files()}
        except OSError as error:
            raise file_error(error, error.filename) from error

    def _accept(self, contents: Contents) -> None:
        emptied = [name for name, data in contents.items() if not data.strip() and self._held_text(name)]
        if emptied:
            message = "is empty, as if half written; to drop all that it held, leave a comment in it"
            raise InputError(Problem(message, name) for name in emptied)
        if self.in_use and not contents:
            message = "is gone, and no file is left; to drop all that it held, leave a file with a comment"
            raise InputError(Problem(message, name) for name in self.in_use)
        self._use(contents)
        self.in_use = contents

    def _held_text(self, name: str) -> bool:
        return bool(self.in_use.get(name, b"").strip())
