from kubegraft.cli.output import print_diff
from kubegraft.simulation import diffs


def test_an_author_goes_above_a_line_that_leaves_no_room(workspace, capsys):
    print_diff([diffs.Line("+", f"  image: {'x' * 65}", (), "mirror")])
    assert capsys.readouterr().out == f"    # mirror\n+   image: {'x' * 65}\n"
