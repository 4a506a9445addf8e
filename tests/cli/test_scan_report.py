from kubegraft.cli.scan_report import print_summary
from kubegraft.scan.results import Gap


def test_a_scan_with_gaps_never_says_that_all_is_well(capsys):
    print_summary([], 0, [Gap("", ())])
    print_summary([], 0, [Gap("", (), is_expected=True)])
    assert capsys.readouterr().out.splitlines() == [
        "0 objects scanned: incomplete after 1 error",
        "0 objects scanned: incomplete after 1 warning",
    ]
