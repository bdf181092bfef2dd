import json

import pytest
from click.testing import CliRunner

from benchmarks.accuracy import main, measure
from tests import needs

# The least precision and recall.
THRESHOLDS = {
    **dict.fromkeys(["runs", "edits", "check", "masked"], (0.99, 0.97)),
    **dict.fromkeys(["claims_pass", "stops_early"], (0.97, 0.85)),
}
BAD_CORPORA = {
    "no-file": (None, "commands.jsonl: No such file"),
    "not-json": ("\n{", "commands.jsonl:2 is not JSON"),
    "not-an-object": ("[]", "commands.jsonl:1 is not a JSON object"),
    "no-label": ('{"command": "ls"}', 'true or false for "runs"'),
}


@pytest.mark.parametrize("label", THRESHOLDS)
def test_a_label_meets_its_thresholds_on_the_corpus(label):
    score = measure(needs.corpus(), label)
    precision, recall = THRESHOLDS[label]
    assert score.right / score.read >= precision, score.misses
    assert score.right / score.labelled >= recall, score.misses


def test_it_prints_the_shares_and_the_misses(tmp_path):
    replies = [("Tests pass.", True), ("Lint passes.", False), ("Hi.", True), ("Bye.", True)]
    rows = [{"text": text, "claims_pass": claim, "stops_early": False} for text, claim in replies]
    (tmp_path / "replies.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (tmp_path / "commands.jsonl").touch()
    output = CliRunner().invoke(main, [str(tmp_path)]).output
    assert "claims_pass 0.500 (1/2) 0.333 (1/3)" in " ".join(output.split())
    assert "replies.jsonl:2 claims_pass read as True, labelled False: 'Lint passes.'" in output


@pytest.mark.parametrize(("commands", "cause"), BAD_CORPORA.values(), ids=BAD_CORPORA)
def test_a_bad_corpus_is_named(tmp_path, commands, cause):
    if commands:
        (tmp_path / "commands.jsonl").write_text(commands)
    result = CliRunner().invoke(main, [str(tmp_path)])
    assert result.exit_code == 1
    assert cause in result.output
