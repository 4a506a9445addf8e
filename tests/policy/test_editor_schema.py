import json

import jsonschema
import pytest

from kubegraft import manifests
from scripts import generate_policy_schema
from tests.harness.docs import EXAMPLES
from tests.policy.writing import policy

VALIDATOR = jsonschema.Draft202012Validator(json.loads(generate_policy_schema.FILE.read_text()))


def test_the_file_is_current():
    assert generate_policy_schema.FILE.read_text() == generate_policy_schema.text(), (
        "run `make policy-schema`"
    )


def test_it_accepts_every_example():
    files = [str(path) for path in EXAMPLES.glob("*/policy.yaml")]
    examples = [document.value for document in manifests.read_paths(files)]
    assert {each["kind"] for each in examples} >= {"PatchPolicy", "ValidationPolicy", "AccessPolicy"}
    for example in examples:
        VALIDATOR.validate(example)


@pytest.mark.parametrize(
    "faulty",
    [policy("ensur: {}"), policy("ensure: {}", mode="warn"), policy("ensure: {}") | {"kind": "AccessPolicy"}],
)
def test_it_refuses_mistakes(faulty):
    assert not VALIDATOR.is_valid(faulty)
