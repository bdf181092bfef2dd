"""`condensate explain`: how the judge reads a command, a reply or a message."""

import json
import sys

import click

from guidance_core.judge import prose
from guidance_core.judge.prose.endings import last_sentences
from guidance_core.judge.prose.next_steps import acts_in
from guidance_core.judge.prose.successes import facts as tagged_facts
from guidance_core.judge.shell import read_command
from guidance_core.lib.text import plain

KEYS = ("command", "text", "message")
TAGS = ("subject", "result", "polarity", "tense", "speaker")
SUBJECTS = {
    prose.Subject.TESTS: "tests pass",
    prose.Subject.BUILD: "the build passes",
    prose.Subject.LINT: "the linter passes",
    prose.Subject.TYPES: "the type checker passes",
    prose.Subject.CHECKS: "checks pass",
    prose.Subject.FIX: "the fix works",
}


@click.command()
@click.argument("shell_command", metavar="[COMMAND]", required=False)
@click.option("--reply", metavar="TEXT", help="Read an agent's reply.")
@click.option("--message", metavar="TEXT", help="Read a user's message.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON line for each reading.")
def command(
    shell_command: str | None, reply: str | None, message: str | None, as_json: bool
) -> None:
    """Show how the judge reads a command, a reply or a message. Nothing is run or stored.

    \b
      condensate explain 'pytest | tail'
      condensate explain --reply 'All tests pass.'
      condensate explain --message 'It still crashes.'

    With none, it reads JSON lines on stdin: {"command": ...}, {"text": ...} or {"message": ...}.
    """
    if (shell_command, reply, message) != (None, None, None):
        click.echo(_explain(shell_command, reply, message, as_json))
        return
    if sys.stdin.isatty():
        raise click.UsageError(
            "Give a COMMAND in quotes, --reply TEXT, --message TEXT, or JSON lines on stdin."
        )
    failed = False
    for number, line in enumerate(sys.stdin.buffer, start=1):
        if not line.removeprefix(b"\xef\xbb\xbf").strip():
            continue
        try:
            shell_command, reply, message = _parse(line)
        except ValueError as error:
            failed = True
            cause = f"line {number}: {error}"
            click.echo(json.dumps({"error": cause}) if as_json else cause, err=not as_json)
        else:
            heading = "" if as_json else f"Line {number}\n"
            click.echo(heading + _explain(shell_command, reply, message, as_json))
    if failed:
        sys.exit(1)


def _parse(line: bytes) -> tuple[str | None, str | None, str | None]:
    try:
        row = json.loads(line.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise ValueError("not UTF-8 text") from None
    except json.JSONDecodeError as error:
        raise ValueError(f"not JSON ({error.msg}, column {error.colno})") from None
    except RecursionError:
        raise ValueError("nested too deeply") from None
    if not isinstance(row, dict) or not row.keys() & set(KEYS):
        raise ValueError('expected an object with "command" or "text", or with "message"')
    for key in KEYS:
        if not isinstance(row.get(key, ""), str):
            raise ValueError(f'"{key}" must be a string')
    return row.get("command"), row.get("text"), row.get("message")


def _explain(
    shell_command: str | None, reply: str | None, message: str | None, as_json: bool
) -> str:
    facts: dict[str, bool] = {}
    words: list[str] = []
    if shell_command is not None:
        reading = read_command(shell_command)
        facts |= {key: getattr(reading, key) for key in ("runs", "edits", "check", "masked")}
        words += _describe_command(**facts)
    if reply is not None:
        claims, stops_early = prose.claims(reply), prose.announces_next_step(reply)
        facts |= {"claims_pass": bool(claims), "stops_early": stops_early}
        words += [_describe_claim(claim) for claim in claims] or ["It claims no pass."]
        words.append(_describe_ending(reply, stops_early))
        words += _describe_clauses(reply)
    if message is not None:
        fault, again = prose.reports_fault(message), prose.still_fails(message)
        facts |= {"reports_fault": fault, "still_fails": again}
        words.append("It reports a fault." if fault else "It reports no fault.")
        if again:
            words.append("It says that an earlier fix did not work.")
    return json.dumps(facts) if as_json else "\n".join(words)


def _describe_command(*, runs: bool, edits: bool, check: bool, masked: bool) -> list[str]:
    if check:
        words = ["It runs a check: tests, a build, a linter or a type checker."]
    else:
        words = ["It runs a program that is not a check." if runs else "It is not a run."]
    if masked:
        words.append("Its exit status is masked: it would not show that the check failed.")
    words.append("It edits the project's files." if edits else "It edits no project file.")
    return words


def _describe_claim(claim: prose.Claim) -> str:
    words = f"It claims that {SUBJECTS[claim.subject]}."
    if claim.secondhand:
        return f"{words} The claim is secondhand, so the session's runs cannot contradict it."
    if claim.narrowed:
        return f"{words} The claim is narrow, so other failures do not contradict it."
    return words


def _describe_clauses(reply: str) -> list[str]:
    """Each clause that was tagged, with its tags and what the table makes of them."""
    acts = (clause for sentence in last_sentences(reply) for clause in acts_in(sentence))
    words = []
    for clause in (*tagged_facts(reply), *acts):
        polarity = "affirmed" if clause.affirmed else "denied"
        tags = [clause.subject, clause.result, polarity, clause.tense, clause.speaker]
        named = (f"{name}: {tag}" for name, tag in zip(TAGS, tags, strict=True) if tag)
        row = f"{', '.join(named)} -> {clause.meaning or 'nothing'}"
        words.append(f'  "{plain(clause.text)}"\n    {row}')
    return list(dict.fromkeys(words))


def _describe_ending(reply: str, stops_early: bool) -> str:
    if stops_early:
        return "It stops early: it announces a next step and does not take it."
    if prose.asks_user(reply):
        return "It ends by asking the user something."
    if prose.says_waiting(reply):
        return "It says that it waits for background work or a teammate."
    if prose.explains_inability(reply):
        return "It says what it could not do, and why."
    return "It announces no next step."
