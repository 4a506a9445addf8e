from datetime import timedelta

import pytest
from click.testing import CliRunner

from kubegraft.cli.serve import serve
from kubegraft.kube import certificates

DAY = timedelta(days=1)
AUTHORITY, STRANGER = (certificates.make_authority("test", DAY) for _ in range(2))
GOOD, MISNAMED = (certificates.issue_serving(AUTHORITY, [host], DAY) for host in ("web.own.svc", "web"))


def dry_run(*flags):
    result = CliRunner().invoke(serve, ["--dry-run", *flags])
    return result.output + str(result.exception or "")


def test_it_reads_the_files(tmp_path):
    (tmp_path / "empty.yaml").touch()
    assert "is empty" in dry_run(f"--policies={tmp_path / 'empty.yaml'}")


@pytest.mark.parametrize(
    ("contents", "expected"),
    [
        ((*GOOD, AUTHORITY.certificate), "are good"),
        (GOOD, "are good"),
        ((*GOOD, b""), "are good"),
        ((), "is missing"),
        ((*MISNAMED, AUTHORITY.certificate), "a certificate for web.own.svc"),
        ((*GOOD, STRANGER.certificate), "vouches for"),
        ((GOOD.certificate, MISNAMED.key), "a key that fits"),
    ],
    ids=range(7),
)
def test_it_tries_a_secret_as_the_api_server_will(tmp_path, contents, expected):
    for name, content in zip(("tls.crt", "tls.key", "ca.crt"), contents, strict=False):
        (tmp_path / name).write_bytes(content)
    names = ("--in-cluster", "--own-namespace=own", "--service=web", "--tls-secret=mine")
    assert expected in dry_run(*names, f"--tls-secret-dir={tmp_path}")
