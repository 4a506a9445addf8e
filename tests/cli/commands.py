"""Runs a command as a user would, and writes the small files that it reads."""

import shlex
from pathlib import Path

from click.testing import CliRunner

from kubegraft import manifests
from kubegraft.cli.main import main


def kubegraft(line, input=None, **options):
    return CliRunner().invoke(main, shlex.split(line), input=input, catch_exceptions=False, **options)


def parsed(text):
    return [document.value for document in manifests.read_values(text.encode(), "test")]


def write(name, *parts):
    """Each part is one document: text, or an object."""
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    texts = (part.strip("\n") + "\n" if isinstance(part, str) else manifests.to_yaml(part) for part in parts)
    Path(name).write_text("---\n".join(texts))
