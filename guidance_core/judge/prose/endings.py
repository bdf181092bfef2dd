"""How a reply ends: on a next step, a question, a wait, or a reason for giving up."""

from guidance_core.judge.prose.markdown import BULLET, own_lines, sentences
from guidance_core.judge.prose.next_steps import acts_in
from guidance_core.judge.prose.patterns import lazy, phrases
from guidance_core.judge.prose.qualifiers import facts_in

# A remark between tool calls is short. In a longer reply, only plain announcements count.
_LONGEST_REMARK = 600
_ANSWER = lazy(r"(?!.{0,400}\b(?:you|should|which)\b).*\? (?:because|yes|no|let me (?!know)\w+)\b")
_REASON = phrases(r"""
    because, since, due to, as (?:the|there|it), without, requires?, needs?, missing, unavailable,
    denied, sandbox, no \w{2,20}, (?:not|\w{1,6}n't) (?:installed|available|running|have), so
""")
_DEPENDS_ON_USER = phrases("""
    (?<!see )(?<!check )(?:if|once|when|whenever|after|unless|until|as soon as) you, on request,
    (?:if|once|when) (?:so|needed|approved|ready|it happens), let me know, just say, whichever
""")
_REPORTS_RESULT = phrases("done, fixed, yes, no, confirmed, all, everything, i've, found, it is")
# A step's title, or a tool call written out as text, may follow the announcement.
_TRAILER = lazy(r"step \d|</?(?:function|parameter|invoke|tool)")


def _ending(reply: str) -> list[tuple[bool, list[str]]]:
    """For each of the last lines: whether it is in a list or table, and its sentences."""
    lines = ((line, sentences(line[-1500:])) for line in own_lines(reply)[-40:])
    return [(bool(BULLET.match(line)) or line[0] == "|", said) for line, said in lines if said]


def last_sentences(reply: str, lines: int = 6) -> list[str]:
    return [sentence for _, said in _ending(reply)[-lines:] for sentence in said]


def _meanings(*said: str) -> set[str | None]:
    return {clause.meaning for sentence in said for clause in acts_in(sentence)}


def says_waiting(reply: str) -> bool:
    """Whether the agent says that it waits for background work, a subagent or a teammate."""
    return "wait" in _meanings(*last_sentences(reply))


def asks_user(reply: str) -> bool:
    """Whether the reply ends on a question or a request that the work waits on."""
    # Options or a recommendation may stand under the question, but a further section may not.
    prose_lines, length, has_options = 0, 0, False
    for is_listed, said in reversed(_ending(reply)):
        has_options |= is_listed
        prose_lines += not is_listed
        if prose_lines > (2 if has_options or length < 160 else 1):
            return False
        closing = said[-1:] if is_listed or _ANSWER.match(" ".join(said[-2:])) else said[-4:]
        if "request" in _meanings(*closing):
            return True
        length += sum(map(len, closing))
    return False


def explains_inability(reply: str) -> bool:
    """Whether the agent says that it could not run, test or continue, and why."""
    return _gives_up(last_sentences(reply, 40))


def _gives_up(said: list[str]) -> bool:
    return any(
        ": " in sentence or _REASON.search(" ".join(said[max(0, at - 1) : at + 2]))
        for at, sentence in enumerate(said)
        if any(clause.meaning in ("untested", "blocked") for clause in facts_in(sentence))
    )


def announces_next_step(reply: str) -> bool:
    """Whether the reply's last words name work that the agent is about to do itself."""
    ending = [line for line in _ending(reply) if not _TRAILER.match(line[1][0])]
    prose = next((said for is_listed, said in reversed(ending) if not is_listed), None)
    if prose is None or asks_user(reply):
        return False
    is_listed, last = ending[-1]
    if reply.rstrip().endswith(":") and last[-1].endswith(":"):
        # With nothing after the colon, this was the lead-in to a tool call.
        return not is_listed and " " in last[-1]
    # A list is a plan only if the line over it says so.
    candidates = [each for each in prose[-1:] if each.endswith(":")] if is_listed else prose[-2:]
    is_remark = len(reply) <= _LONGEST_REMARK and not any(listed for listed, _ in ending)
    wanted = {"next step", "next step, if the reply is short"} if is_remark else {"next step"}
    steps = [sentence for sentence in candidates if wanted & _meanings(sentence)]
    if not steps or (steps[-1] != candidates[-1] and _REPORTS_RESULT.match(candidates[-1])):
        return False
    if any(map(_DEPENDS_ON_USER.search, candidates)) or "wait" in _meanings(*prose[-3:], *last):
        return False
    return (
        steps[-1].startswith(("let", "now")) or "instead" in steps[-1] or not _gives_up(prose[-3:])
    )
