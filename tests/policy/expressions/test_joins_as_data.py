"""Where `$join` has to stay a plain key, nothing writes it without a warning."""

import pytest

from tests.cli.commands import kubegraft, write
from tests.harness.webhook import Webhook
from tests.policy.writing import policy, widget, widget_crd

JOIN = "{$join: [a-, {$from: request.namespace}]}"
WARNING = "`$join` is written into it as a plain key"


def joining(value=JOIN):
    return policy(f"ensure: {{spec: {{a: {value}}}}}", kinds=["example.com/Widget"])


@pytest.mark.parametrize("value", [JOIN, f"{{$from: object.spec.b, $else: {JOIN}}}"])
@pytest.mark.parametrize("command", ["lint policy.yaml", "preview --policies policy.yaml -f widget.yaml"])
def test_commands_warn_until_they_have_the_crd(command, value, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("policy.yaml", joining(value))
    write("widget.yaml", widget("{}"))
    write("crd.yaml", widget_crd("{type: object, properties: {a: {type: string}, b: {type: string}}}"))
    assert WARNING in kubegraft(command).output
    assert "$join" not in kubegraft(f"{command} --crd crd.yaml").output


@pytest.mark.slow
def test_a_server_warns_of_a_file(tmp_path):
    write(tmp_path / "policy.yaml", joining())
    with Webhook(f"--policies={tmp_path}/policy.yaml") as webhook:
        assert WARNING in str(webhook.log_entries())
