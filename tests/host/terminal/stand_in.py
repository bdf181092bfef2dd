"""A small raw-mode agent. It appends each read of its terminal to the file `keys`."""

import os
import select
import sys
import time
import tty
from pathlib import Path

options = set(sys.argv[1:])


def draw(text):
    os.write(1, b"\x1b[2J\x1b[H" + text.encode())


def wait_for(name):
    while not Path(name).exists():
        time.sleep(0.02)


if "late-raw" in options:
    draw("loading")
    wait_for("raw")
tty.setraw(0)
if "works" in options:
    draw("thinking")
    wait_for("thought")
    draw("Trust the late folder?")
    wait_for("late")
if "brackets" in options:
    os.write(1, b"\x1b[?2004h")
if "dialogs" in options:
    for name in ("first", "second"):
        draw(f"Trust the {name} folder?\r\n> No, exit\r\n  Yes")
        wait_for(name)
draw("ready> ")
if "busy" in options:
    wait_for("free")
swallows = "swallows-one-enter" in options
edge = "\r\n-----" if "box" in options else ""
line, submitted = b"", 0
while data := os.read(0, 65536):
    with Path("keys").open("ab") as keys:
        keys.write(data)
    if data == b"\r" and swallows:
        swallows = False
        if "box" in options:
            draw(f"ready> {line.decode()}\r\n\r\n-----")
    elif data == b"\r" and "dialog-on-enter" in options:
        wait_for("late")
        draw("Trust the late folder?")
    # An Enter that arrives together with other keys is taken as part of a paste.
    elif data == b"\r":
        submitted += 1
        draw(f"submitted {submitted}\r\nready> ")
        line = b""
    elif "dialog-on-text" in options:
        draw("Trust the late folder?")
        wait_for("late")
        draw("ready> text")
    else:
        line += data
        # It is slow to draw, and an Enter that comes meanwhile is a new line.
        if "slow-to-draw" in options and select.select([0], [], [], 1)[0]:
            line += os.read(0, 65536).replace(b"\r", b"\r\n")
        draw("ready> " + line[-60:].decode("ascii", "ignore").replace("\x1b", "") + edge)
