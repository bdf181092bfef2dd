"""Each answer here is also that of google-re2 1.1."""

import json

import pytest

from guidance_core import documents
from guidance_core.lib.re2_syntax import searcher


@pytest.mark.parametrize(
    ("pattern", "found_in", "not_in"),
    [
        pytest.param(r"^\w\d$", "a1", "é٣", id="ascii-sets"),
        pytest.param(r"\s", "\f", "\v\u00a0", id="space"),
        pytest.param(r"[^\W\d]", "a", "1é", id="negated-set-in-class"),
        pytest.param(r"\bfix\b", "éfixé", "prefix", id="ascii-boundary"),
        pytest.param(r"a\B", "ab", "aé", id="no-boundary"),
        pytest.param(r"^b$", "a\nb\nc", "b\r\n", id="lines"),
        pytest.param(r"(?-m)b$", "b", "b\n", id="whole-text"),
        pytest.param(r"\$\{HOME}|a{,2}", "${HOME}", "aa", id="bare-braces"),
        pytest.param(r"a{01}", "a{01}", "a", id="no-count"),
        pytest.param(r"^(ab){2,3}?$", "abab", "ab", id="count"),
        pytest.param(r"\<b\>", "<b>", "b", id="angle-brackets"),
        pytest.param(r"\Qa.*\E+b", "a.**b", "aab", id="quoted"),
        pytest.param(r"\141\x62\x{e9}\t\_", "abé\t_", "ab", id="escapes"),
        pytest.param(r"[a&&b]", "&", "c", id="no-intersection"),
        pytest.param(r"[][]", "[", "a", id="brackets-in-class"),
        pytest.param(r"[\w-.]", "-", ",", id="dash-after-set"),
        pytest.param(r"[[:^alpha:]]", "é", "a", id="posix"),
        pytest.param(r"\p{^Greek}", "a", "λ", id="negated-script"),
        pytest.param(r"\pC", "\0", "\u0378", id="unassigned"),
        pytest.param(r"[\x{D800}-\x{DFFF}]|\?", "\ud800", "a", id="surrogates"),
        pytest.param(r"(a(?i)b|c)d", "Cd", "cD", id="flag-to-the-groups-end"),
        pytest.param(r"(?P<n>a)(?<m>b)", "ab", "a", id="named-groups"),
        pytest.param(r"(a+)+$", "a", "a" * 50_000 + "!", id="no-backtracking"),
    ],
)
def test_a_pattern_means_what_it_does_in_re2(pattern, found_in, not_in):
    search = searcher(pattern)
    assert (search(found_in), search(not_in)) == (True, False)


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("(?<=a)b", "invalid perl operator"),
        ("(?x)a", "invalid perl operator"),
        (r"(a)\1", "invalid escape"),
        (r"\u0041", "invalid escape"),
        ("a\\", "trailing"),
        ("a++", "bad repetition"),
        ("a|*", "no argument"),
        ("a{2,1}", "repetition size"),
        ("(a{100}){11}", "repetition size"),
        ("(a", "missing"),
        ("a)", "unexpected"),
        ("[]", "missing"),
        ("[z-a]", "class range"),
        ("[[:nope:]]", "class range"),
        (r"\p{Nope}", "not found"),
        (r"\pL{1000}", "size limit"),
    ],
)
def test_what_re2_refuses_is_refused(pattern, cause):
    with pytest.raises(ValueError, match=cause):
        searcher(pattern)


def test_a_stored_profile_opens_with_a_pattern_that_only_re2_had_room_for():
    note = {"id": "long", "on": "output", "pattern": r"\pL{400}", "text": "A long word."}
    assert documents.parse_stored(json.dumps({"id": "own", "notes": [note]})).notes[0].id == "long"
