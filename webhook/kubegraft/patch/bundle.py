"""What a real API server says about its built-in kinds. `make schemas` writes the files in data/.

Each line of a table is a key, a tab and a JSON value, so one entry is found without parsing the others.
"""

import functools
import json
import pkgutil

from kubegraft.core.jsonvalues import Json


def lookup(table: str, key: str) -> Json:
    """The value under `key`, or None."""
    value = _table(table).get(key)
    return None if value is None else json.loads(value)


def values(table: str) -> list[Json]:
    return [json.loads(value) for value in _table(table).values()]


@functools.cache
def _table(name: str) -> dict[str, str]:
    data = pkgutil.get_data(__name__, f"data/{name}.tsv")
    assert data is not None
    return dict(line.split("\t") for line in data.decode().splitlines())
