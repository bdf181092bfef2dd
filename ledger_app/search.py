"""Matching what an operator types, in any case, alike on every database.

SQLite folds only ASCII letters, and so does PostgreSQL in the C locale.
"""

import re
import unicodedata

from django.db.models import F, Q, TextField, Value
from django.db.models.functions import Concat
from django.db.models.lookups import Regex


def holds(word: str, *columns: str) -> Q:
    """Whether any of the columns has the word in it."""
    if word.isascii():
        return Q(*((f"{column}__icontains", word) for column in columns), _connector=Q.OR)
    # Joined, since SQLite calls Python for each match. No word holds a space.
    parts = [part for column in columns for part in (F(column), Value(" "))]
    return Q(Regex(Concat(*parts, output_field=TextField()), pattern(word)))


def pattern(word: str) -> str:
    """A regular expression that Python and PostgreSQL read in the same way."""
    return "".join(map(_any_form, unicodedata.normalize("NFC", word)))


def _any_form(letter: str) -> str:
    cases = {letter, letter.lower(), letter.upper(), letter.casefold(), letter.upper().lower()}
    for twins in _ONE_WAY:
        if letter in twins:
            cases |= set(twins)
    # A folder's name from macOS may hold a letter and its accent apart.
    forms = cases | {unicodedata.normalize("NFD", case) for case in cases}
    return f"(?:{'|'.join(map(re.escape, sorted(forms)))})"


# No change of case leads from each of these to all the others.
_ONE_WAY = ("\u03a3\u03c3\u03c2", "iI\u0130\u0131")
