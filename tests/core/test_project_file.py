import pytest

from guidance_core.lib.errors import Refused
from guidance_core.project_file import MOST_BYTES, ProjectFile, parse

FILE = 'name = "billing"\nprofile = "Build"\n\n[checks]\nTests = "pytest -q"\n'


@pytest.mark.parametrize(
    "text",
    [
        FILE,
        "\ufeff" + FILE.replace("\n", "\r\n"),
        FILE.replace('"pytest -q"', "'''\npytest -q\n'''"),
    ],
)
def test_it_reads_the_same_however_saved(text):
    assert parse(text) == ProjectFile("billing", "build", {"tests": "pytest -q"})


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (FILE + "lint = ruff check\n", 6, "in quotes"),
        (FILE + "lint = \u201cruff\u201d\n", 6, "straight quotes"),
        (FILE + 'lint\xa0= "ruff"\n', 6, "U+00A0"),
        (FILE + 'lint = "ruff', 6, "Unterminated"),
        (FILE + '# lint = 1\nlint = ["ruff"]\n', 7, "text in quotes"),
        (FILE + 'lint = " "\n', 6, "no command"),
        (FILE + 'lint = "a\\nb"\n', 6, "one line"),
        (FILE + 'lint = "\\u001b[2J"\n', 6, "U+001B"),
        (FILE + f'lint = "{"x" * 501}"\n', 6, "the most is 500"),
        (FILE + '"type check" = "mypy"\n', 6, "cannot name a check"),
        (FILE + 'tests = "tox"\n', 6, "two checks"),
        (FILE + "".join(f'c{n} = "x"\n' for n in range(12)), 17, "the most is 12"),
        (FILE.replace("\n", "\r"), 1, "LF or CRLF"),
        (f"```toml\n{FILE}```", 1, "Markdown fence"),
        ('\nchecks = "pytest"', 2, "Write [checks]"),
        ('name = "a\\u202eb"', 1, "U+202E"),
        ('profile = "../x"', 1, "no profile's id"),
        (FILE.encode("utf-16").decode(errors="replace"), 1, "UTF-8"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_a_mistake_is_named_with_its_line(text, line, cause):
    with pytest.raises(Refused) as refusal:
        parse(text)
    message = str(refusal.value)
    assert message.startswith(f".condensate.toml, line {line}: ")
    assert cause in message
    assert message.isprintable()


@pytest.mark.parametrize(
    "text",
    [
        "#" + "é" * (MOST_BYTES // 2),
        "a = " + "[" * 8000,
        "a = " + "9" * 8000,
        "a." * 7000 + "a = 1",
    ],
    ids=len,
)
def test_what_is_huge_is_refused(text):
    with pytest.raises(Refused, match=r"16 KB|too long"):
        parse(text)


def test_other_keys_give_a_warning_and_no_authority():
    found = parse('tier = "autonomous"\n[check]\na = "b"\n[checks]\nprofile = "build"\n')
    assert (found.profile, found.checks) == ("", {})
    assert [warning.partition(", ")[2] for warning in found.warnings] == [
        'line 1: The unknown key "tier" was ignored. Commands go under [checks].',
        'line 2: The unknown key "check" was ignored. Did you mean "checks"?',
        'line 5: "profile" was ignored. Move it above [checks].',
    ]


def test_a_name_and_a_profile_as_people_type_them():
    name = "\U0001f469\u200d\U0001f4bb"
    assert parse(f'name = "{name}"\nprofile = "\uff42uild."') == ProjectFile(name, "build")


@pytest.mark.parametrize("value", ["90", "90.0", '"90"', '" 90 s"'])
def test_a_stops_seconds_as_people_type_them(value):
    assert parse(f"[verify]\nstop_seconds = {value}").stop_seconds == 90


def test_warnings_are_few_and_printable():
    warnings = parse("".join(f'"\\u001b{n}" = 1\n' for n in range(500))).warnings
    assert len(warnings) == 6
    assert all(map(str.isprintable, warnings))


@pytest.mark.parametrize(
    ("lines", "test_paths", "flaky"),
    [
        pytest.param("", (), (), id="empty"),
        pytest.param('test_paths = ["qa/**", "!qa/lib/*"]', ("qa/**", "!qa/lib/*"), (), id="list"),
        pytest.param('flaky = "adds, then saves"', (), ("adds, then saves",), id="one-text"),
        pytest.param('flaky = [\r\n " test_a[1] ",\r\n "",\r\n]', (), ("test_a[1]",), id="blanks"),
    ],
)
def test_it_reads_what_verify_is_told(lines, test_paths, flaky):
    assert parse(f"[verify]\n{lines}") == ProjectFile(test_paths=test_paths, flaky=flaky)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("\nverify = true", "Write [verify]"),
        ("[verify]\nflaky = true", "must be a list of texts"),
        ('[verify]\nflaky = [["a"]]', "must be a list of texts"),
        ('[verify]\nflaky = ["a\\nb"]', "must be one line."),
        ("[verify]\nflaky = [\u201ca\u201d]", "Use straight quotes"),
        ('[verify]\ntest_paths = ["!"]', "is no path"),
        ('[verify]\ntest_paths = ["../qa"]', "is no path"),
        ("[verify]\ntest_paths = ['qa\\unit']", "is no path"),
        ('[checks]\nflaky = ["a"]', "Move it under [verify]"),
        ("[checks]\nstop_seconds = 90", "Move it under [verify]"),
        *(
            (f"[verify]\nstop_seconds = {value}", "must be a number from 2 to 540")
            for value in ("0", "541", "true", "nan", '"2m"', "[90]")
        ),
    ],
)
def test_a_mistake_about_verify_has_its_line(text, said):
    with pytest.raises(Refused, match="line 2: ") as refusal:
        parse(text)
    assert said in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('[verify]\ntest-paths = ["qa"]', 'Did you mean "test_paths"?'),
        ('[verify]\nlint = "ruff check"', "Commands go under [checks]."),
        ('[verify]\nname = "billing"', "Move it above the first table."),
        ('\nflaky = ["a"]', "Move it under [verify]."),
    ],
)
def test_a_misplaced_key_is_a_warning(text, said):
    [warning] = parse(text).warnings
    assert "line 2: " in warning
    assert warning.endswith(said)
