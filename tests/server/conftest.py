import pytest

from tests.harness.objects import abac_line
from tests.harness.webhook import Webhook
from tests.server.samples import label_policy


@pytest.fixture(scope="session")
def webhook(tmp_path_factory):
    """Labels Pods, and lets only `dev` write, in `shop`."""
    folder = tmp_path_factory.mktemp("served")
    (folder / "policy.yaml").write_text(label_policy("team", "shop"))
    (folder / "abac.jsonl").write_text(abac_line(user="dev", namespace="shop", resource="*", apiGroup="*"))
    flags = ["--authorization-mode=ABAC", f"--authorization-policy-file={folder / 'abac.jsonl'}"]
    with Webhook(f"--policies={folder}", *flags) as served:
        yield served
