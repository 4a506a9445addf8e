"""Results in the JUnit XML that CI systems read."""

import itertools
from collections.abc import Sequence
from xml.etree import ElementTree

from kubegraft.cli.output import printable
from kubegraft.policytest.running import CaseResult


def junit_xml(results: Sequence[CaseResult]) -> bytes:
    root = ElementTree.Element("testsuites", _counts("kubegraft", results))
    for source, group in itertools.groupby(results, lambda result: result.suite.document.source):
        members = list(group)
        suite = ElementTree.SubElement(root, "testsuite", _counts(source, members))
        for result in members:
            names = {"name": printable(result.case.name), "classname": printable(source)}
            case = ElementTree.SubElement(suite, "testcase", names)
            if result.failure:
                failure = ElementTree.SubElement(case, "failure", message=printable(result.failure))
                diff = (f"{line.sign} {line.text}" for line in result.diff)
                failure.text = printable("\n".join([f"{result.place}: {result.failure}", *diff]))
    ElementTree.indent(root)
    xml: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
    return xml + b"\n"


def _counts(name: str, results: Sequence[CaseResult]) -> dict[str, str]:
    failures = sum(bool(result.failure) for result in results)
    return {"name": printable(name), "tests": str(len(results)), "failures": str(failures)}
