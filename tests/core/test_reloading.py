import pytest

from kubegraft.core.errors import InputError
from kubegraft.core.reloading import Reloader


@pytest.mark.parametrize(
    ("polls", "taken"),
    [
        (["a", "a"], []),
        (["b", "b", "b"], ["b"]),
        (["half", "whole", "whole"], ["whole"]),
        (["bad", "bad", "bad"], ["error"]),
        (["", "", "b", "b"], ["error", "b"]),
        ([" \n", " \n"], ["error"]),
        (["bad", "bad", "a", "a"], ["error", "a"]),
        ([None, "a"], ["error", "a"]),
    ],
)
def test_a_change_is_judged_once_when_it_has_stood_for_two_polls(tmp_path, polls, taken):
    file, used = tmp_path / "file", []

    def use(contents):
        if contents[str(file)] == b"bad":
            raise InputError("bad")
        used.append(contents[str(file)].decode())

    file.write_text("a")
    reloader = Reloader(lambda: [file], use)
    for text in polls:
        file.unlink() if text is None else file.write_text(text)
        try:
            reloader.poll()
        except InputError:
            used.append("error")
    assert used == ["a", *taken]


def test_a_folder_that_loses_its_last_file_keeps_what_it_held(tmp_path):
    used = []
    (tmp_path / "last").write_text("a")
    reloader = Reloader(tmp_path.iterdir, used.append)
    (tmp_path / "last").unlink()
    reloader.poll()
    with pytest.raises(InputError, match="last: is gone"):
        reloader.poll()
    assert used == [reloader.in_use] == [{str(tmp_path / "last"): b"a"}]
