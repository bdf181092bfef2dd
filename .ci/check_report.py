"""Fail unless each of pytest's JUnit reports shows no skipped test, and the end-to-end stories."""

import sys
from xml.etree import ElementTree

STORIES = "tests.e2e.test_stories"

faults = []
for report in sys.argv[1:]:
    cases = list(ElementTree.parse(report).iter("testcase"))
    faults += [
        f"{report}: skipped {case.get('classname')} {case.get('name')}"
        for case in cases
        if case.find("skipped") is not None
    ]
    if not any(case.get("classname") == STORIES for case in cases):
        faults.append(f"{report}: no test of {STORIES} ran.")
sys.exit("\n".join(faults) or 0)
