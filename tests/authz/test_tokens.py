import pytest

from kubegraft.authz.tokens import parse_tokens
from kubegraft.core.errors import InputError
from kubegraft.kube.identities import impersonated_user
from tests.harness.processes import wait_until

AUTHENTICATED = "system:authenticated"


@pytest.mark.parametrize(
    ("text", "name", "groups"),
    [
        ("s3cret,ann,1", "ann", [AUTHENTICATED]),
        ('s3cret,ann,1,"dev,on call"', "ann", ["dev", "on call", AUTHENTICATED]),
        ("s3cret,ann,1,dev,ops", "ann", ["dev", AUTHENTICATED]),
        ("s3cret,ann,1,", "ann", ["", AUTHENTICATED]),
        ("s3cret, ann,1", " ann", [AUTHENTICATED]),
        ("s3cret,ann,1\ns3cret,bob,2", "bob", [AUTHENTICATED]),
        ("s3cret,ann,1,system:unauthenticated", "ann", ["system:unauthenticated"]),
        ("s3cret,system:anonymous,1", "system:anonymous", []),
        ('\ufeff# "team\r\n\r\n \r\n"s3cret","zoë","1",dev\r\n,,,\r\n', "zoë", ["dev", AUTHENTICATED]),
    ],
)
def test_a_token_names_its_user(text, name, groups):
    user = parse_tokens(text.encode(), "tokens").authenticate("s3cret")
    assert (user.username, user.groups) == (name, groups)


@pytest.mark.parametrize("guess", ["", "s3cre", "s3cret ", "S3CRET", "ann", "é\udcff", "old", "#old"])
def test_nothing_else_is_a_token(guess):
    assert parse_tokens(b"s3cret,ann,1\n,bob,2\n#old,cy,3\n", "tokens").authenticate(guess) is None


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (b"s3cret,ann", "tokens:2: fewer than three columns"),
        (b"s3cret;ann;1", "tokens:2: fewer than three columns, which only commas"),
        (b's3cret,ann,1,"dev', "tokens:2: not valid CSV"),
        (b's3cret,ann,1, "dev,ops"', "tokens:2: a stray quote"),
        (b"Token,User,UID,Groups", "tokens:2: a token file has no header"),
        (b"s3cret,zo\xeb,1", "tokens: this is not UTF-8"),
    ],
)
def test_a_bad_row_fails_the_file_and_is_not_quoted(row, message):
    with pytest.raises(InputError) as raised:
        parse_tokens(b"good,bob,2\n" + row, "tokens")
    assert str(raised.value).startswith(message)
    assert "s3cret" not in str(raised.value)


@pytest.mark.parametrize(
    "header", ["token,user,groups", "Bearer Token,Login,ID", "clé,nom,numéro", "token,user,group1", "a_b,c,d"]
)
def test_a_first_row_of_words_is_never_a_credential(header):
    with pytest.raises(InputError, match=r"tokens:3: .* header"):
        parse_tokens(f"# ours\n\n{header}\ns3cret,ann,1".encode(), "tokens")


@pytest.mark.parametrize(
    ("name", "groups"),
    [
        ("ann", []),
        ("ann", ["dev"]),
        ("system:anonymous", []),
        ("system:serviceaccount:shop:ci", []),
        ("system:serviceaccount:shop:ci", ["dev"]),
    ],
)
def test_impersonation_gives_the_groups_that_the_api_server_gives(control_plane, name, groups):
    binding = ("clusterrolebinding", "who-am-i")
    control_plane.kubectl("create", *binding, "--clusterrole=system:basic-user", f"--user={name}")
    try:
        arguments = ("auth", "whoami", "-o=jsonpath={.status.userInfo.groups[*]}")
        theirs = wait_until(
            lambda: control_plane.kubectl(*arguments, user=name, groups=groups, check=False).stdout, "RBAC"
        )
    finally:
        control_plane.kubectl("delete", *binding)
    assert impersonated_user(name, groups).groups == theirs.split()
