import pytest

from kubegraft.manifests import Document
from kubegraft.patch import PatchError


@pytest.mark.parametrize(
    ("path", "field"),
    [
        (("spec", "containers", 0, "image"), "spec.containers[0].image"),
        (("ensure", "a-b", "$from"), "ensure.a-b.$from"),
        (("labels", "example.com/team"), "labels['example.com/team']"),
    ],
)
def test_a_field_is_spelt_alike_in_every_message(path, field):
    assert Document({}, "").problem("", *path).field == PatchError("", *path).field == field
