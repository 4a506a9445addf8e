import re

import pytest

from kubegraft import __version__, manifests
from kubegraft.cli.serve import serve
from kubegraft.policy.loading import compile_policies, is_meant_as_policy
from kubegraft.policy.lookup import StaticLookup
from scripts import demo
from tests.harness.docs import PAGES, ROOT, blocks, page

each_page = pytest.mark.parametrize("path", PAGES, ids=lambda path: str(path.relative_to(ROOT)))


def prose(path):
    return re.sub(
        r"^```.*?^```|`[^`\n]*`(?=[^\n]*\n)(?<!#)", "", path.read_text(), flags=re.DOTALL | re.MULTILINE
    )


def anchors(path):
    headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_every_link_leads_somewhere(path):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(path)):
        target = path.parent / file if file else path
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


@each_page
def test_every_make_target_exists(path):
    makefiles = "".join(file.read_text() for file in [ROOT / "Makefile", *ROOT.glob("make/*.mk")])
    named = set(
        re.findall(r"(?:`|^|^\$ )make ([a-z][\w-]*)(?=`|$| +#| [A-Z_]+=)", path.read_text(), re.MULTILINE)
    )
    assert named <= set(re.findall(r"^([\w-]+):", makefiles, re.MULTILINE))


def test_every_policy_on_every_page_loads():
    documents = [
        document
        for path in PAGES
        for text in blocks(path.read_text(), "yaml")
        if text.startswith("apiVersion: kubegraft.io")  # one that starts with a file name is run in a session
        for document in manifests.read(text.encode(), str(path))
        if is_meant_as_policy(document)
    ]
    assert documents
    for document in documents:
        assert compile_policies([document], StaticLookup(assume_namespaces=True))


def test_the_readme_lists_every_page():
    assert {f"docs/{path.name}" for path in ROOT.glob("docs/*.md")} <= set(
        re.findall(r"docs/[\w-]+\.md", page("README.md"))
    )


def test_the_readme_shows_the_policy_of_the_demo():
    assert demo.POLICY in page("README.md")


def test_the_changelog_starts_with_this_version():
    assert re.search(r"^## (\S+)", page("CHANGELOG.md"), re.MULTILINE)[1] == __version__


def test_the_server_page_gives_every_flag_with_its_default():
    def shown(option):
        default = option.to_info_dict()["default"]
        return str(default).lower() if isinstance(default, bool) else str(default or "")

    documented = dict(
        re.findall(r"^\| `(--[\w-]+)` \| `?([^`|]*?)`? ?\|", page("docs/server.md"), re.MULTILINE)
    )
    assert documented == {option.opts[0]: shown(option) for option in serve.params if not option.hidden}
