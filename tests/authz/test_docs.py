"""The examples in docs/authorization.md and docs/access-policies.md."""

import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from kubegraft.authz import authorizer
from kubegraft.authz.abac import parse_abac
from kubegraft.authz.tokens import parse_tokens
from kubegraft.cli.main import main
from kubegraft.core.errors import InputError
from tests.harness.docs import blocks, page
from tests.harness.objects import pod
from tests.harness.webhook import Webhook

AUTHORIZATION = page("docs/authorization.md")
ACCESS_POLICIES = page("docs/access-policies.md")


def test_can_i_prints_what_the_page_shows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("abac.jsonl").write_text(*blocks(AUTHORIZATION, "jsonl"))
    _, export, *steps = blocks(AUTHORIZATION, "console")[0].split("$ ")
    environment = dict(setting.split("=") for setting in export.split()[1:])
    assert steps
    for step in steps:
        command, _, output = step.partition("\n")
        assert CliRunner().invoke(main, command.split()[1:], env=environment).output == output


def test_the_lines_shown_as_mistakes_are_refused():
    lines = re.findall(r"^\| `(\{.*?\})` \|", AUTHORIZATION, re.MULTILINE)
    with pytest.raises(InputError) as raised:
        parse_abac("\n".join(lines).encode(), "page")
    assert len(raised.value.problems) == len(lines)


def test_the_page_lists_exactly_the_exempt_identities():
    section = AUTHORIZATION.partition("### Who is exempt")[2].partition("###")[0]
    assert (
        set(re.findall(r"`(\w+:[\w:-]+|[\w-]+-manager)`", section))
        == authorizer.EXEMPT_USERS | authorizer.EXEMPT_GROUPS
    )


def test_the_token_file_gives_its_user_both_groups():
    (text,) = blocks(AUTHORIZATION, "csv")
    user = parse_tokens(text.encode(), "page").authenticate(text.splitlines()[-1].split(",")[0])
    assert user.groups == ["dev", "on-call", "system:authenticated"]


def test_the_access_policies_refuse_as_the_page_says(control_plane, tmp_path):
    policies = tmp_path / "policies.yaml"
    policies.write_text("---\n".join(blocks(ACCESS_POLICIES, "yaml")))
    command, output = blocks(ACCESS_POLICIES, "console")[0].splitlines()
    control_plane.create_namespace("access-page")
    on_the_host = pod(namespace="access-page")
    on_the_host["spec"]["hostNetwork"] = True
    control_plane.kubectl("create", "-f-", input=on_the_host)
    exec_ = "/api/v1/namespaces/access-page/pods/web/exec?command=sh&stdin=true&tty="
    with (
        Webhook(f"--policies={policies}", f"--kubeconfig={control_plane.kubeconfig}") as webhook,
        webhook.registered(control_plane, "/validate"),
    ):
        result = control_plane.kubectl(
            *command.split()[2:], user="ann", groups=["system:masters"], check=False
        )
        assert result.stderr.strip() == output.replace("cluster.validate", "validate")
        assert "no-terminal-on-the-host-network" in control_plane.api("POST", exec_ + "true").text
        assert "does not have a host assigned" in control_plane.api("POST", exec_ + "false").text
