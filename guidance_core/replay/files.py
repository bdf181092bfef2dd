"""Find the files of a replay, read them one at a time, and count what could not be read."""

import os
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import click

from guidance_core.judge.decisions import RuleFault
from guidance_core.lib.text import count
from guidance_core.replay import transcripts
from guidance_core.replay.replaying import Replay, Setup
from guidance_core.replay.text import say
from guidance_core.replay.transcripts import Source, Unreadable, engine_readers

DEFAULT_DAYS = 7
_ENDINGS = (".jsonl", ".traj", ".jsonl.gz", ".traj.gz", ".jsonl.zst")
_SECONDS_A_DAY = 24 * 60 * 60


class Reading:
    def __init__(self, places: Iterable[Path], since: float) -> None:
        self.problems: list[str] = []
        self.faults: Counter[RuleFault] = Counter()
        # A file that the user named could not be read at all.
        self.failed = False
        # Each file, and whether the user named it.
        self.paths: dict[str, bool] = {}
        # The name under which each file was first found, so that none counts twice.
        self._names: dict[str, str] = {}
        for place in places:
            if os.path.isdir(place):  # noqa: PTH112 - Path.is_dir raises in a closed folder
                for path in in_folder(place, since, self._unlisted):
                    self.paths.setdefault(self._name(path), False)
            else:
                self.paths["/dev/stdin" if str(place) == "-" else self._name(place)] = True

    def replays(self, setup: Setup, *, progress: bool) -> Iterator[tuple[Path, Replay]]:
        size = sum(map(_size, self.paths))
        bar = click.progressbar(
            length=size, label="Replaying", file=sys.stderr, hidden=not progress
        )
        with bar:
            done = 0
            for name in self.paths:
                source = Source(Path(name))
                for replay in self._read(source, setup):
                    yield source.path, replay
                    bar.update(max(0, done + source.position - bar.pos))
                done += _size(name)
                bar.update(max(0, done - bar.pos))

    def report(self) -> None:
        for problem in self.problems:
            say(problem, err=True)
        for fault, times in self.faults.items():
            say(f"The rule {fault.rule} raised {fault.error} {count(times, 'time')}.", err=True)

    def _name(self, path: Path) -> str:
        return self._names.setdefault(os.path.realpath(path), str(path))

    def _read(self, source: Source, setup: Setup) -> Iterator[Replay]:
        path = source.path
        try:
            for run in transcripts.read(source):
                replay = Replay(run, setup)
                yield replay
                self.faults += replay.faults
        except Unreadable as error:
            self.problems.append(f"{path}: not replayed: {error}.")
            self.failed |= self.paths[str(path)]
            return
        self.problems += [f"{cause}." for cause in source.unread]
        if source.skipped:
            self.problems.append(f"{path}: skipped {count(source.skipped, 'cut or corrupt line')}.")
        if source.skipped_events:
            events = count(source.skipped_events, "unknown or incomplete event")
            self.problems.append(f"{path}: skipped {events}.")
        if source.cut:
            self.problems.append(f"{path}: the gzip data is cut or corrupt; read up to there.")

    def _unlisted(self, error: OSError) -> None:
        self.problems.append(f"{error.filename}: it cannot be read: {error.strerror}.")


def find(files: tuple[Path, ...], days: int | None) -> Reading:
    folders = [] if files else own_folders()
    days = days or (None if files else DEFAULT_DAYS)
    since = time.time() - days * _SECONDS_A_DAY if days else float("-inf")
    reading = Reading(files or filter(os.path.isdir, folders), since)
    if not reading.paths:
        period = f" from the last {'day' if days == 1 else f'{days} days'}" if days else ""
        say(f"Found no transcript{period} in:", err=True)
        for place in files or folders:
            say(f"  {place}", err=True)
        say(f"Name a file or a folder{', or try a larger --days' if days else ''}.", err=True)
        reading.report()
        sys.exit(1 if files else 0)
    return reading


def own_folders() -> list[Path]:
    return [folder for reader in engine_readers().values() for folder in reader.own_folders()]


def in_folder(folder: Path, since: float, on_error: Callable[[OSError], None]) -> Iterator[Path]:
    """Transcripts written to since that time. A subagent's is read with its parent's."""
    readers = engine_readers().values()
    for parent, folders, names in os.walk(folder, onerror=on_error):
        folders.sort()
        for path in (Path(parent, name) for name in sorted(names) if name.endswith(_ENDINGS)):
            try:
                status = path.stat()
            except OSError as error:
                on_error(error)
                continue
            # A session that was opened and closed leaves an empty file.
            is_wanted = status.st_mtime >= since and status.st_size > 0
            if is_wanted and not any(reader.is_subagent_file(path) for reader in readers):
                yield path


def _size(name: str) -> int:
    try:
        return max(1, Path(name).stat().st_size)
    except OSError:
        return 1
