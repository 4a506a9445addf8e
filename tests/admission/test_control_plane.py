import msgspec
import pytest

from kubegraft.admission.decision import Snapshot, decide
from kubegraft.authz.authorizer import AuthorizationMode, Authorizer
from tests.harness.reviews import request
from tests.policy.access.samples import CLUSTER, POD, bind, edited, policy_set, update

FREEZE = policy_set("match: {kinds: [Pod], operations: [UPDATE, DELETE]}")
GOING = edited(POD, "metadata: {deletionTimestamp: '2026-01-01T00:00:00Z'}")


@pytest.mark.parametrize("who", [{"user": "volcano"}, {"user": "ann", "groups": ["cloud"]}])
def test_the_settings_add_to_the_control_plane(who):
    wider = Authorizer(
        mode=AuthorizationMode.ALWAYS_DENY,
        control_plane_users=frozenset({"volcano"}),
        control_plane_groups=frozenset({"cloud"}),
    )
    for routine in (
        msgspec.structs.replace(bind(), user_info=request(POD, **who).user_info),
        update(POD, "metadata: {annotations: {a: b}}", "status", **who),
        request(GOING, operation="DELETE", **who),
    ):
        assert not decide(routine, Snapshot(FREEZE), CLUSTER).allowed
        assert decide(routine, Snapshot(FREEZE, wider), CLUSTER).allowed
    edit = update(POD, "metadata: {annotations: {a: b}}", **who)
    assert not decide(edit, Snapshot(FREEZE, wider), CLUSTER).allowed
