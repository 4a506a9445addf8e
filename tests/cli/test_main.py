import os
import subprocess
import sys
from pathlib import Path

import pytest

from kubegraft import __version__
from kubegraft.cli.main import COMMANDS
from tests.cli.commands import kubegraft
from tests.harness.tools import tool

BIN = Path(sys.executable).parent
ENVIRONMENT = {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}", "KUBECONFIG": os.devnull}


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_has_examples_and_fits_80_columns(command):
    text = kubegraft(f"{command} --help", terminal_width=78).stdout
    assert f"kubegraft {command}" in text.partition("Examples:")[2]
    assert [line for line in text.splitlines() if len(line) > 80] == []


@pytest.mark.parametrize("command", COMMANDS)
def test_the_list_of_commands_repeats_each_ones_own_summary(command):
    assert COMMANDS[command] in " ".join(kubegraft(f"{command} --help").stdout.split())


def test_a_misspelt_command_gets_a_suggestion():
    result = kubegraft("previw")
    assert result.exit_code == 2
    assert "Did you mean 'preview'?" in result.stderr


def test_kubectl_runs_it_as_a_plugin():
    def graft(*arguments):
        return subprocess.check_output([tool("kubectl"), "graft", *arguments], env=ENVIRONMENT, text=True)

    assert graft("--version") == f"kubegraft {__version__}\n"
    assert graft("patch", "--help").startswith("Usage: kubectl graft patch ")


@pytest.mark.parametrize(
    ("words", "offered"),
    [("p", "preview patch"), ("patch --pa", "--patch --patch-file"), ("patch --type m", "merge")],
)
def test_bash_completes_commands_flags_and_values(words, offered):
    script = f"""
        source <(kubegraft completion bash)
        COMP_WORDS=(kubegraft {words}); COMP_CWORD={len(words.split())}
        _kubegraft_completion kubegraft; echo "${{COMPREPLY[*]}}"
    """
    assert subprocess.check_output(["bash", "-c", script], env=ENVIRONMENT, text=True) == f"{offered}\n"


@pytest.mark.parametrize(("words", "offered"), [("p", "preview patch :4"), ("preview -f x", ":0")])
def test_kubectl_completes_the_plugins_words(words, offered):
    command = [tool("kubectl"), "__complete", "graft", *words.split()]
    result = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True)
    assert result.stdout.split() == offered.split()


def test_a_short_flag_takes_its_value_after_an_equals_sign_as_in_kubectl():
    manifest = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"
    result = kubegraft("patch -f=- '-p={data: {a: b=c}}' -o=json", input=manifest)
    assert '"a": "b=c"' in result.stdout
