import pytest

from guidance_core.judge.prose import adds_costly_code

DIFFS = {
    "python-regex": ("a.py", '+WORD = re.compile(r"(a+)+")', True),
    "coloured": ("a.py", '\x1b[32m+re.search("a", text)\x1b[m', True),
    "js-literal": ("a.ts", "+const word = /(a+)+$/i;", True),
    "go-regex": ("a.go", "+var word = regexp.MustCompile(`a+`)", True),
    "nested": ("a.py", "+for a in xs:\n+    for b in xs:\n+        pass", True),
    "outer-is-context": ("a.go", " \tfor a := range xs {\n+\t\tfor b := range xs {", True),
    "callback": ("a.js", "+xs.forEach(a => {\n+  ys.forEach(b => {", True),
    "comprehension": ("a.py", "+pairs = [(a, b) for a in xs for b in xs]", True),
    "loops-in-turn": ("a.py", "+for a in xs:\n+    f(a)\n+for b in xs:\n+    f(b)", False),
    "body-of-old-loops": ("a.py", " for a in xs:\n     for b in xs:\n+        f(b)", False),
    "removed": ("a.py", '-re.compile("a")', False),
    "comment": ("a.py", '+x = 1  # re.compile("a")', False),
    "docstring": ("a.py", '+"""Use\n+re.compile(a)\n+"""', False),
    "division": ("a.js", "+const rate = (a / b) / c;", False),
    "path": ("a.sh", "+PREFIX=/usr/", False),
    "docs": ("a.md", '+re.compile("a")', False),
    "lock-file": ("yarn.lock", '+RegExp("a")', False),
}


@pytest.mark.parametrize(("path", "hunk", "costly"), DIFFS.values(), ids=DIFFS)
def test_it_notices_only_added_costly_code(path, hunk, costly):
    assert adds_costly_code(f"--- a/{path}\n+++ b/{path}\n@@ -1 +1 @@\n{hunk}\n") is costly
