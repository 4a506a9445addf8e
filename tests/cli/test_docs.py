"""The pages' sessions print what they show, and their tables list what the code has."""

import os
import re
import subprocess
import sys
from pathlib import Path

import click
import pytest

from kubegraft.cli.flags.authorization import authorization_flags
from kubegraft.cli.main import COMMANDS, main
from kubegraft.policytest.suites import Case
from tests.cli.commands import write
from tests.harness.docs import blocks, page
from tests.harness.tools import tool


def section(name, title):
    return re.search(rf"^## {title}\n(.*?)(?=^#+ [A-Za-z ]+\n\n|\Z)", page(name), re.M | re.S)[1]


def first_column(text):
    return {name for cell in re.findall(r"^\| (.*?) \|", text, re.M) for name in re.findall("`(.*?)`", cell)}


def flags_of(command):
    return {
        name
        for each in command.params
        if isinstance(each, click.Option) and not each.hidden
        for name in each.opts
    }


@pytest.mark.parametrize("name", ["README.md", "docs/cli.md", "docs/testing.md"])
def test_each_session_prints_what_the_page_shows(name, workspace, control_plane):
    folders = [Path(sys.executable).parent, Path(tool("kubectl")).parent, os.environ["PATH"]]
    environment = control_plane.environment | {"PATH": os.pathsep.join(map(str, folders))}
    for text in blocks(page(name), "yaml"):
        write(text.split()[1], text)  # its first line is a comment that names it
    sessions = blocks(page(name), "console")
    assert sessions
    for text in sessions:
        for step in re.split(r"^\$ ", text.replace("\n> ", ""), flags=re.M)[1:]:
            command, _, shown = step.partition("\n")
            result = subprocess.run(command, shell=True, env=environment, capture_output=True, text=True)
            printed = (result.stdout + result.stderr).replace(control_plane.url, "https://127.0.0.1:6443")
            assert printed == shown, command


@pytest.mark.parametrize("name", ["preview", "lint", "test", "scan", "patch"])
def test_each_command_has_all_its_flags_listed(name):
    text = section("docs/cli.md", name)
    named = first_column(text) or re.findall("`(-[a-z-]+)`", text)
    listed = {flag for flag in named if flag.startswith("-")}
    if "[authorization flags]" in text:
        listed |= flags_of(click.command()(authorization_flags(lambda: None)))
    assert listed == flags_of(main.get_command(None, name))


def test_the_table_of_commands_is_complete():
    assert first_column(page("docs/cli.md").partition("\n## ")[0]) == set(COMMANDS)


def test_the_table_of_a_cases_fields_is_complete():
    assert first_column(section("docs/testing.md", "A case")) == {*Case.__struct_encode_fields__}
