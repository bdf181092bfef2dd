"""Places in a language that has no grammar here: the hunks of the diff."""

import os
import re
from itertools import accumulate

from guidance_core.verify.places import matching
from guidance_core.verify.places.place import Edit, Place

_NO_CODE = re.compile(rb"\s*($|#|//|/\*|\*\s|\*/|--\s|;|(import|require|using|use)\b)")


def places(path: str, old: str, new: str) -> list[Place]:
    before, after = (os.fsencode(text).splitlines(keepends=True) for text in (old, new))
    starts = [0, *accumulate(map(len, after))]
    bare_before, bare_after = ([b"".join(one.split()) for one in both] for both in (before, after))
    found, known = [], set(re.findall(r"\w+", old))
    for gone, added in matching.unequal(bare_before, bare_after):
        restored, taken = before[gone.start : gone.stop], after[added.start : added.stop]
        code = [number for number in added if not _NO_CODE.match(after[number])]
        if code or not all(map(_NO_CODE.match, restored)):
            edit = Edit(starts[added.start], starts[added.stop], b"".join(restored))
            names = frozenset(re.findall(r"\w+", os.fsdecode(b"".join(taken)))) - known
            line = (code or [added.start])[0] + 1
            # Without a grammar, a new file cannot keep its names.
            found.append(Place(path, line, (edit,) if old else (), names=names))
    return found
