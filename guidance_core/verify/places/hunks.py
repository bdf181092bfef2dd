"""Places in a language that has no grammar here: the hunks of the diff."""

import os
import re
from difflib import SequenceMatcher
from itertools import accumulate

from guidance_core.verify.places.place import Edit, Place

_NO_CODE = re.compile(rb"\s*($|#|//|/\*|\*\s|\*/|--\s|;|(import|require|using|use)\b)")


def places(path: str, old: str, new: str) -> list[Place]:
    before, after = (os.fsencode(text).splitlines(keepends=True) for text in (old, new))
    starts = [0, *accumulate(map(len, after))]
    bare_before, bare_after = ([b"".join(one.split()) for one in both] for both in (before, after))
    matcher = SequenceMatcher(None, bare_before, bare_after)
    found = []
    for tag, a, a_end, b, b_end in matcher.get_opcodes():
        code = [n for n in range(b, b_end) if not _NO_CODE.match(after[n])]
        if tag != "equal" and (code or not all(map(_NO_CODE.match, before[a:a_end]))):
            # Without a grammar, a new file cannot keep its names.
            edits = (Edit(starts[b], starts[b_end], b"".join(before[a:a_end])),) if old else ()
            lost = set(re.findall(r"\w+", os.fsdecode(b"".join(after[b:b_end]))))
            names = frozenset(lost - set(re.findall(r"\w+", old)))
            found.append(Place(path, (code or [b])[0] + 1, edits, names=names))
    return found
