import random
import tracemalloc

import pytest

from host_app.terminal.signals import Parser, Signals


def parse(*pieces):
    parser = Parser(Signals())
    for piece in pieces:
        parser.feed(piece, 1.0)
    return parser.signals


def notified(text):
    return {"notified_at": 1.0, "notification": text}


@pytest.mark.parametrize(
    ("stream", "expected"),
    [
        pytest.param(b"plain \x1b[31mred", {}, id="text"),
        pytest.param(b"\x1b]0;one\x07", {"title": "one"}, id="the-end-of-a-title-is-no-bell"),
        pytest.param("\x1b]2;ü;✳\x1b\\".encode(), {"title": "ü;✳"}, id="title-ended-by-st"),
        pytest.param(b"\x1b]1;icon\x07", {}, id="icon-name"),
        pytest.param(b"\x1b]0;one\x18", {}, id="cancelled"),
        pytest.param(b"\x1b]0;a\nb\x07", {"title": "a b"}, id="control-in-title"),
        pytest.param(b"\x07", notified(""), id="bell"),
        pytest.param(b"\x1b]9;Pick one\x07", notified("Pick one"), id="osc-9"),
        pytest.param(b"\x1b]9;3 files left\x07", notified("3 files left"), id="text-with-a-number"),
        pytest.param(b"\x1b]9;4;1;50\x07", {}, id="progress"),
        pytest.param(b"\x1b]9;Pick\x07\x07", notified(""), id="later-bell"),
        pytest.param(b"\x1b]9;" + b"x" * 9000 + b"\x07", notified("x" * 300), id="cut"),
        pytest.param(b"\x1b]777;notify;Bot;a;b\x07", notified("Bot: a;b"), id="osc-777"),
        pytest.param(b"\x1b]777;preexec\x07", {}, id="other-777"),
        pytest.param(b"\x1b]133;C;id=1\x07", {"command_at": 1.0}, id="command"),
        *(
            pytest.param(b"\x1b]133;C\x07\x1b]133;%b\x07" % mark, {}, id=f"cleared-by-{mark[0]:c}")
            for mark in (b"A", b"B", b"D;0")
        ),
        pytest.param(b"\x1bPq\x07\x1b\\", {}, id="bel-in-a-device-string"),
        pytest.param(b"\x1b[?1049h", {"alternate_screen": True}, id="alternate"),
        pytest.param(b"\x1b[?47h\x1b[?47l", {}, id="alternate-left"),
        pytest.param(b"\x1b[?25;2004h", {"bracketed_paste": True}, id="two-modes"),
        pytest.param(b"\x1b[2004h", {}, id="not-a-private-mode"),
        pytest.param(b"\x1b[?1049;2004h\x1bc", {}, id="reset"),
    ],
)
def test_it_reads_signals(stream, expected):
    assert parse(stream) == Signals(**expected)


def test_any_split_of_a_stream_reads_the_same():
    words = "\x1b \x1b] \x1b[ \x1bP \x1b\\ \x07 \x18 0; 9; 777;notify; 133;C ? 1049 2004 ; h l é"
    parts = [*words.encode().split(b" "), b"x" * 3000, b"\x1b[1;31m"]
    chance = random.Random(1)
    outcomes = set()
    for _ in range(3000):
        stream = b"".join(chance.choices(parts, k=40))
        cuts = sorted(chance.choices(range(len(stream)), k=30))
        if len(stream) < 200:
            cuts = list(range(len(stream)))
        pieces = [stream[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)]
        assert parse(*pieces) == parse(stream), stream
        outcomes.add(parse(stream))
    assert len(outcomes) > 50


def test_a_sequence_that_never_ends_is_not_held():
    parser, piece = Parser(Signals()), b"x" * 65536
    parser.feed(b"\x1b]0;", 1.0)
    tracemalloc.start()
    for _ in range(100):
        parser.feed(piece, 1.0)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1_000_000
