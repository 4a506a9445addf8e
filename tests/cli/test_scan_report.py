from kubegraft.cli.scan_report import print_table


def test_a_scan_with_errors_never_says_that_all_is_well(capsys):
    print_table([], 0, 1, wide=False)
    assert capsys.readouterr().out == "0 objects scanned: incomplete after 1 error\n"
