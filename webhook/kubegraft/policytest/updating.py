"""Writes new expectations, and leaves every other line of a file as it is."""

import contextlib
import copy
import itertools
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path

from kubegraft import manifests
from kubegraft.core.errors import InputError, Problem, file_error
from kubegraft.core.jsonvalues import same
from kubegraft.manifests.reading import decode
from kubegraft.policytest.running import CaseResult
from kubegraft.policytest.suites import REFUSED, UNCHANGED


def update(results: Sequence[CaseResult]) -> int:
    """Corrects the failed cases that a new `expect` would put right, and counts them."""
    wrong = [result for result in results if result.failure and result.correction is not None]
    uses = [name for result in results for name in _files_of(result)]
    in_place = []
    for result in wrong:
        path = _file(result, result.case.expect)
        # A file that is also an input, or another case's expectation, must stay as it is.
        if path and uses.count(path) == 1 and (isinstance(result.correction, dict) or not path.exists()):
            _write_file(path, result)
        else:
            in_place.append(result)
    for source, group in itertools.groupby(in_place, lambda result: result.suite.document.source):
        _rewrite(source, list(group))
    return len(wrong)


def _files_of(result: CaseResult) -> Iterable[Path]:
    case = result.case
    return filter(None, (_file(result, value) for value in (case.object, case.old_object, case.expect)))


def _file(result: CaseResult, value: object) -> Path | None:
    is_name = isinstance(value, str) and value not in (UNCHANGED, REFUSED)
    return (result.suite.folder / str(value)).resolve() if is_name else None


def _write_file(path: Path, result: CaseResult) -> None:
    as_json = path.suffix == ".json"
    _save(path, manifests.to_json(result.correction) if as_json else _yaml(result.correction))


def _rewrite(source: str, results: Sequence[CaseResult]) -> None:
    data = manifests.read_bytes(source)
    text = decode(data)
    lines = text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n").split("\n")
    documents = manifests.read_values(data, source)
    wanted = {document.line(): copy.deepcopy(document.value) for document in documents}
    for result in reversed(results):  # from the bottom up, so that line numbers hold
        _replace_expect(lines, result)
        wanted[result.suite.document.line()]["cases"][result.index]["expect"] = result.correction
    line_end = next((each for each in ("\r\n", "\n", "\r") if each in text), "\n")
    updated = "".join(line + line_end for line in lines)
    with contextlib.suppress(InputError):
        reread = [document.value for document in manifests.read_values(updated.encode(), source)]
        if same(reread, list(wanted.values())):
            _save(Path(source), updated)
            return
    message = "cannot be updated: write each case as a block, and put no anchor inside `expect`"
    raise InputError(Problem(message, source))


def _replace_expect(lines: list[str], result: CaseResult) -> None:
    excerpt = result.suite.document.excerpt
    assert excerpt
    keys = [key for key, _ in excerpt.entries(["cases", result.index])[-1][1].value]
    key = next((key for key in keys if key.value == "expect"), keys[-1])
    start, column = excerpt.first_line - 1 + key.start_mark.line, key.start_mark.column
    end = _end_of_member(lines, start, column)
    block = textwrap.indent(_yaml({"expect": result.correction}), " " * column).removesuffix("\n").split("\n")
    if key.value == "expect":
        lines[start:end] = [lines[start][:column] + block[0][column:], *block[1:]]
    else:
        lines[end:end] = block


def _end_of_member(lines: Sequence[str], start: int, column: int) -> int:
    """The index after its last line. A list may be indented as far as its key."""
    end = start + 1
    for number in range(start + 1, len(lines)):
        content = lines[number].lstrip()
        indent = len(lines[number]) - len(content)
        if content and (indent > column or (indent == column and content.startswith("- "))):
            end = number + 1
        elif content and not content.startswith("#"):
            break
    return end


def _yaml(value: object) -> str:
    return manifests.to_yaml(value, sort_keys=False, fold=False)


def _save(path: Path, text: str) -> None:
    try:
        path.write_bytes(text.encode())
    except OSError as error:
        raise file_error(error, path, "written") from None
