import pytest

from kubegraft import manifests
from kubegraft.core.errors import InputError


def write(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"name: {name}\n")


def names(*paths, **options):
    return [document.value["name"] for document in manifests.read_paths(paths, **options)]


def test_a_folder_gives_its_manifests_in_order_of_name(tmp_path):
    write(
        tmp_path,
        "b.yml",
        "a.json",
        "C.YAML",
        "README.md",
        "a.yaml.bak",
        ".#a.yaml",
        ".git/x.yaml",
        "sub/d.yaml",
    )
    assert names(tmp_path) == ["C.YAML", "a.json", "b.yml", "sub/d.yaml"]
    assert names(tmp_path, recursive=False) == ["C.YAML", "a.json", "b.yml"]


def test_a_named_file_is_read_whatever_it_is_called(tmp_path):
    write(tmp_path, ".policy")
    assert names(tmp_path / ".policy") == [".policy"]


def test_a_mounted_config_map_gives_each_file_once(tmp_path):
    write(tmp_path / "..2027_01_02", "a.yaml", "team/b.yaml")
    (tmp_path / "..data").symlink_to("..2027_01_02")
    for name in ("a.yaml", "team"):
        (tmp_path / name).symlink_to(f"..data/{name}")
    assert manifests.files_in([tmp_path]) == [tmp_path / "a.yaml", tmp_path / "team/b.yaml"]


def test_a_link_back_up_and_a_file_named_twice_add_nothing(tmp_path):
    write(tmp_path, "a.yaml")
    (tmp_path / "loop").symlink_to(".")
    assert names(tmp_path, tmp_path / "a.yaml") == ["a.yaml"]


def test_every_bad_file_is_named(tmp_path):
    (tmp_path / "bad.yaml").write_text("a: [")
    with pytest.raises(InputError) as caught:
        names(tmp_path, tmp_path / "absent.yaml")
    bad, absent = map(str, caught.value.problems)
    assert bad.startswith(f"{tmp_path}/bad.yaml:1: not valid YAML")
    assert absent == f"{tmp_path}/absent.yaml: cannot be read: no such file or directory"


def test_an_empty_name_is_not_the_working_folder():
    with pytest.raises(InputError, match="a file name is empty"):
        names("")
