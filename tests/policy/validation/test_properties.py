import os

from hypothesis import Phase, assume, given, settings
from hypothesis import strategies as st

from tests.harness import reviews
from tests.policy.mutation.test_properties import CONTAINER_FIELDS, SPEC_FIELDS, keyed, labels, some
from tests.policy.validation.judging import broken, decided, refusal, rules
from tests.policy.writing import pod, policy

many = settings(max_examples=int(os.environ.get("POLICY_EXAMPLES", "100")), phases=[Phase.generate])

CONTAINER = CONTAINER_FIELDS | {
    "tty": st.booleans(),
    "resources": some(limits=some(cpu=st.sampled_from([0.5, "500m", 2]), memory=st.just("1.5Gi"))),
    "ports": keyed("containerPort", st.sampled_from([80, 81]), protocol=st.sampled_from(["TCP", "UDP"])),
}
SPEC = SPEC_FIELDS | {
    "hostNetwork": st.booleans(),
    "volumes": keyed("name", emptyDir=st.just({})),
    "securityContext": some(runAsNonRoot=st.booleans(), supplementalGroups=st.lists(st.integers(0, 2))),
}
pods = st.builds(
    pod, some(**SPEC, ephemeralContainers=st.just([{"name": "debug", "image": "a"}])), labels=labels
)
fragments = st.one_of(
    some(spec=some(**SPEC), metadata=some(labels=labels)).map(lambda each: ({}, each)),
    some(**CONTAINER).map(lambda each: ({"each": "containers"}, each)),
)


@many
@given(pods, fragments)
def test_require_passes_whatever_ensure_has_produced(obj, drawn):
    scope, fragment = drawn
    ensuring = policy(scope | {"ensure": fragment})
    assume(
        decided(reviews.request(obj), ensuring).allowed
    )  # it fails where Kubernetes would refuse the result
    assert not refusal(obj, ensuring, rules(scope | {"require": fragment}))


scalars = st.sampled_from(["a", "b", 1, 2, True])
keys = st.sampled_from(["name", "k"])
values = st.recursive(
    scalars, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner), max_leaves=6
)
leaves = scalars | st.sampled_from(
    [
        {"$in": ["a", 1]},
        {"$notMatches": "a"},
        {"$exists": True},
        {"$exists": False},
        {"$min": 2},
        {"$count": 1},
    ]
)
patterns = st.recursive(
    leaves,
    lambda inner: st.one_of(
        st.lists(inner, max_size=2),
        st.dictionaries(keys | st.sampled_from(["$not", "$optional", "$every"]), inner, max_size=2),
        st.dictionaries(
            st.sampled_from(["$anyOf", "$allOf"]), st.lists(inner, min_size=1, max_size=2), min_size=1
        ),
        inner.map(lambda each: {"$entries": [{"value": each}]}),
    ),
    max_leaves=5,
)


@many
@given(patterns, values)
def test_exactly_one_verb_is_violated_and_an_unchanged_object_adds_nothing(pattern, value):
    obj = {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "a"}, "x": value}
    both = [{"at": "object.x", verb: {"$allOf": [pattern]}} for verb in ("require", "forbid")]
    assert len(broken(obj, *both).splitlines()) == 1
    assert not broken(obj, *both, old=obj)
