"""Each native file reads as the same work as its run in the runs format."""

from guidance_core.judge.events import FileEdit, Prompt, ShellEnd, Stop
from guidance_core.replay.transcripts import Source, read
from tests import needs


def facts(run):
    events = [event for *_, event in run.events]
    return {
        "prompts": [
            one.text.strip()
            for one in events
            if isinstance(one, Prompt) and not one.text.startswith("<command-")
        ],
        "replies": [one.reply.strip() for one in events if isinstance(one, Stop) and one.reply],
        "edits": sorted(
            path.rpartition("/")[2]
            for one in events
            if isinstance(one, FileEdit)
            for path in one.paths
        ),
        "commands": {
            one.command.splitlines()[-1]
            for one in events
            if isinstance(one, ShellEnd) and one.exit_code is not None
        },
    }


def test_every_native_file_agrees_with_its_run():
    corpus = needs.corpus()
    expected = {run.id: facts(run) for run in read(Source(corpus / "runs.jsonl.gz"))}
    files = sorted((corpus / "native").iterdir())
    assert files
    for path in files:
        source = Source(path)
        assert {run.id: facts(run) for run in read(source)} == {path.stem: expected[path.stem]}
        assert source.skipped == 0
