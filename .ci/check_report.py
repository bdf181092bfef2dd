"""Fail unless pytest's JUnit report shows no skipped test, and the end-to-end stories."""

import sys
from xml.etree import ElementTree

STORIES = "tests.e2e.test_stories"

cases = list(ElementTree.parse(sys.argv[1]).iter("testcase"))
faults = [
    f"Skipped: {case.get('classname')} {case.get('name')}"
    for case in cases
    if case.find("skipped") is not None
]
if not any(case.get("classname") == STORIES for case in cases):
    faults.append(f"No test of {STORIES} ran.")
sys.exit("\n".join(faults) or 0)
