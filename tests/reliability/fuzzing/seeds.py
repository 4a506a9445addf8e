"""Inputs to start from, drawn from the repository, so that they grow with the examples and the tests."""

import ast
import contextlib
import functools

from kubegraft import manifests
from kubegraft.core.errors import InputError
from tests.harness.docs import PAGES, ROOT, blocks


def files(pattern):
    return [path.read_bytes() for path in sorted(ROOT.glob(pattern))]


def literals(pattern):
    """The strings that some tests spell out."""
    nodes = (node for source in files(pattern) for node in ast.walk(ast.parse(source)))
    values = (node.value for node in nodes if isinstance(node, ast.Constant))
    return [
        value.encode(errors="replace") if isinstance(value, str) else value
        for value in values
        if isinstance(value, str | bytes)
    ]


def code_blocks():
    return [block.encode() for page in PAGES for block in blocks(page.read_text(), r"\w+")]


@functools.cache
def yaml_texts():
    return [*files("examples/**/*.yaml"), *files("tests/**/*.yaml"), *code_blocks()]


@functools.cache
def documents():
    found = []
    for text in yaml_texts():
        with contextlib.suppress(InputError):
            found += [document.value for document in manifests.read(text, "seed")]
    return found
