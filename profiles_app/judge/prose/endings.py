"""How a reply ends: on a step not taken, a question, a wait, or a reason for giving up."""

import re

from profiles_app.judge.prose.markdown import BULLET, own_lines, sentences

# Only the end of a reply says how it ends.
_LAST_LINES = 40
_LAST_CHARACTERS = 1500

_ADVERBS = (
    r"(?:(?:now|also|just|first|then|next|quickly|still|actually|instead|go ahead and) ){0,3}"
)
_WORK = (
    r"(?:re-?)?(?:add|adjust|analy[sz]|apply|build|check|clean|commit|compar|confirm|continu|creat"
    r"|debug|dig|do|edit|examin|execut|explor|extract|fetch|find|finish|fix|implement|inspect"
    r"|install|investigat|launch|look|mak|modify|mov|open|patch|proceed|pull|push|read|refactor"
    r"|remov|renam|replac|reproduc|review|run|scan|search|set|start|switch|tak|test|tighten|trac"
    r"|try|updat|validat|verify|wir|work|writ|wrap|split|port|migrat|delet|convert|drop"
    r"|rebas|revert|grep|gather|collect|draft|extend|see|understand|figur|identify|locat)"
)
_CLAUSE_START = r"(?:^|[,;:\u2013\u2014] ?|\b(?:so|and|but|now|next|then|first) |- )"
_INTENT = re.compile(
    rf"{_CLAUSE_START}(?:let me|let's|let us|i'll|i will|i'm (?:now )?going to|i am going to"
    rf"|i'm about to) {_ADVERBS}(?P<verb>[\w'-]{{1,30}})"
    rf"|{_CLAUSE_START}(?:i (?:now |still |also )?need to|(?:now|next),? (?:i should|i can"
    rf"|we need to|we'll|we will)|my next step is to) {_ADVERBS}{_WORK}"
    rf"|{_CLAUSE_START}i(?:'m| am) {_ADVERBS}{_WORK}[a-z]?ing\b"
    r"(?<!seeing)(?! (?:from|under|forward)\b)"
    rf"|^(?:now|next),? (?:to {_WORK}[^,]{{0,120}}$|on ?to )|^time to {_WORK}"
    rf"|^(?:now|next),? {_WORK}[a-z]?ing\b(?! CODE)[^,;]{{0,80}}(?::|\.\.\.|…)$"
    rf"|^{_WORK}[a-z]?ing\b(?!.{{0,80}}\b(?:is|are|works?|pass\w{{0,2}}|gives|shows|should)\b)"
    r"[^,;:]{0,80}(?: now[.:]?| next\.|\.\.\.|…)$"
    r"|^(?:now|next),? for the [^,;]{0,80}:$"
)
_OPENS_A_STEP = re.compile(rf"(?:now|next|let me|let's)\b|{_WORK}[a-z]?ing\b")
# Verbs after "let me" or "I'll" that speak, promise or stand down, and start no work.
_NOT_WORK = re.compile(
    r"know|be|not|never|wait|stop|pause|hold|leave|keep|let|stand|stay|remember|avoid|note|defer"
    r"|summari[sz]e|explain|recap|clarify|say|admit|assume|hope|call|report|notify|ping|get|need"
    r"|have|happily|gladly|await|discuss|skip|treat|consider|flag|mention|provide|give|share|hear"
    r"|talk|face|respect|refrain|end|wrap|concede|grant|point|rephrase|answer|always|see"
)
_DEPENDS_ON_USER = re.compile(
    r"\b(?:if|once|when|whenever|after|unless|until|as soon as) (?:you|that's|that is|so\b|needed"
    r"|approved|confirmed|ready|it (?:comes|happens|recurs|fails))|^(?:if|once|when|otherwise)\b"
    r"|\b(?:let me know|say the word|just say|tell me|your (?:go|call|approval|confirmation|ok"
    r"|answer|reply|decision|input|signal)|next time|from now on|going forward|in (?:the )?future"
    r"|later|tomorrow|follow-up|separate pr|for now)\b"
)
# "Send the log and I'll look": what precedes the promise is the user's to do, not a statement.
_ASKS_FIRST = re.compile(
    r"(?!(?:i|we|the|this|that|it|there|now|next|first|let's|let me|good|ok|okay|CODE)\b)"
    r".{0,300}\b(?:and|then) i(?:'ll| will)\b"
)
_REPORTS_RESULT = re.compile(
    r"(?:done|fixed|yes|yep|no|nope|confirmed|all|everything|that's|i've|i have|looks|it (?:is|was"
    r"|does|works)|found)\b"
)
_COURTESY = re.compile(
    r"\b(?:anything|something) (?:else|more|further)|\b(?:any|other|more|further) questions"
    r"|\bwhat(?:'s| is)? next\b|\bhow (?:else )?(?:can|may) i help|\bmakes? sense\?|\bthat help\?"
    r"|\bwhat (?:else|would you like (?:me )?to (?:do|work on) next)|\bneed (?:any )?more\b"
)
_REQUEST = re.compile(
    r"\b(?:please (?:confirm|advise|choose|pick|clarify|approve|provide|specify|share|send|paste"
    r"|tell|decide)|(?:let me know|tell me) (?:which|whether|how you|what you|your|when|once"
    r"|if (?:i (?:should|can|may)|you(?:'d| would)? (?:like|want) me to (?:proceed|go|apply)))"
    r"|(?:need|await\w{0,3}|waiting (?:for|on)|wait for) your|your call\b|say the word"
    r"|before i (?:proceed|continue|go ahead)|once you (?:confirm|approve|decide|choose)"
    r"|(?:with|on) your (?:go-ahead|approval|ok)\b|reply (?:with|QUOTE)|i need you to)"
    r"|^(?:confirm|pick|choose) (?:one|which|and|whether)"
    r"|^(?:(?:did|should|shall|can|could|would) (?:we|you|i)|do you|want me to) "
)
_JOBS = (
    r"(?:(?:sub-?)?agents?|tasks?|jobs?|builds?|tests?|suite|runs?|ci|checks?|results?|reviews?"
    r"|reviewers?|workers?|process|command|benchmarks?|pipeline|workflow|deploy\w{0,4}|monitor)"
)
_WAITING = re.compile(
    r"(?:(?:^|[,;:\u2013\u2014] ?|- |\b(?:i'm|i am|we're|still|now|just) )(?:waiting|awaiting)"
    r"|\b(?:i'll|i will|let me|let's|i need to)(?: now| just)? (?:wait|await))\b"
    r"(?! (?:for |on |until )?(?:you|your|approval|confirmation|instructions)\b)"
    rf"|\b{_JOBS}(?: \w{{1,12}}){{0,2}} (?:still (?:running|going|working|in progress|pending)"
    r"|(?:running|working) in (?:the background|parallel)|in flight|underway)"
    r"|\bi(?:'ll| will) (?:be notified|get (?:a )?notifi|report back|check back)"
    r"|\bi(?:'ll| will)\b.{0,100}\b(?:when|once|as soon as|after|as) .{0,50}"
    r"\b(?:finish|complete|return|lands?\b|done\b|reports?\b|comes? (?:back|in)"
    r"|(?:is|are) (?:in|back)\b)"
    r"|\b(?:when|once|as soon as) .{0,50}\b(?:finish|complete|return|done\b|reports?\b).{0,30}"
    r"\bi(?:'ll| will)|^standing by"
)
_UNABLE = re.compile(
    r"(?:\b(?:can't|cannot|can not|couldn't|could not|unable to|not able to|n't able to"
    r"|no way to|not possible to|didn't|did not|haven't|have not)|n't (?:been )?able to)"
    r" (?:\w{1,12}ly |be |yet )?(?:re-?)?(?:run|ran|test|verif|execut|continu|proceed|reproduc"
    r"|build|compil|install|complet|finish|confirm|validat|access|reach|start|check|go further)"
    r"|\b(?:i'm|i am|we're) (?:blocked|stuck)|^blocked\b"
    r"|\b(?:tests?|suite):? (?:were |was )?not run"
    r"|^not (?:run|tested|verified)\b"
)
_REASON = re.compile(
    r"\b(?:because|since|due to|as (?:the|there|it|i|this|no)|without|requires?|needs?|missing"
    r"|lacks?|unavailable|denied|blocked|blocks|sandbox\w{0,2}|offline|read-only|refused"
    r"|timed out|no (?:network|access|internet|permission|credentials)|fails? with|there(?:'s| is"
    r"| are) no|is down|(?:do not|don't) have)\b|(?:\bnot|n't) (?:installed|available|found|running"
    r"|set|configured|reachable|allowed|permitted)"
)
_GIVES_CAUSE = re.compile(r"[:;(\u2014] ?\w{1,30} \w|, so ")


def _ending(reply: str) -> list[tuple[bool, list[str]]]:
    """The last lines, each as whether it is a list item or table row, and its sentences."""
    lines = [
        (bool(BULLET.match(line)) or line.startswith("|"), sentences(line[-_LAST_CHARACTERS:]))
        for line in own_lines(reply)[-_LAST_LINES:]
    ]
    return [(is_listed, said) for is_listed, said in lines if said]


def _last_sentences(ending: list[tuple[bool, list[str]]], lines: int) -> list[str]:
    return [sentence for _, said in ending[-lines:] for sentence in said]


def announces_next_step(reply: str) -> bool:
    """Whether the reply's last words name work that the agent is about to do itself."""
    ending = _ending(reply)
    last_prose = next((said for is_listed, said in reversed(ending) if not is_listed), None)
    if last_prose is None:
        return False
    if reply.rstrip().endswith(":") and _OPENS_A_STEP.match(last_prose[-1]) and not _asks(ending):
        # With nothing after the colon, this was the lead-in to a tool call.
        return True
    if ending[-1][0]:
        # A list is a plan only if the line over it says so, and promises no report.
        candidates = last_prose[-1:] if last_prose[-1].endswith(":") else []
    else:
        candidates = last_prose[-2:]
    if not any(map(_is_intent, candidates)):
        return False
    if not _is_intent(candidates[-1]) and _REPORTS_RESULT.match(candidates[-1]):
        return False
    closing = [*last_prose[-3:], *ending[-1][1]]
    return not (
        any(_DEPENDS_ON_USER.search(sentence) for sentence in candidates)
        or any(_WAITING.search(sentence) for sentence in closing)
        or _asks(ending)
        or (_gives_up(closing) and not candidates[-1].startswith(("let", "now")))
    )


def _is_intent(sentence: str) -> bool:
    if sentence.endswith("?") or _ASKS_FIRST.match(sentence):
        return False
    if re.search(r"\blet(?: me|'s) (?:see (?:if|what|how|wh)|get (?!back)|give it)", sentence):
        return True
    return any(not _NOT_WORK.fullmatch(match["verb"] or "") for match in _INTENT.finditer(sentence))


def asks_user(reply: str) -> bool:
    """Whether the reply ends on a question or a request that the work waits on."""
    return _asks(_ending(reply))


def _asks(ending: list[tuple[bool, list[str]]]) -> bool:
    # Options or a recommendation may stand under the question, but a further section may not.
    closing: list[str] = []
    prose_lines = 0
    for index in reversed(range(len(ending))):
        is_listed, said = ending[index]
        if not is_listed:
            prose_lines += 1
            has_options = any(listed for listed, _ in ending[index:])
            is_short = sum(map(len, closing)) < 160
            if prose_lines > 2 or (prose_lines == 2 and not (has_options or is_short)):
                break
        closing += said[-1:] if is_listed else said[-4:]
        if not is_listed and _answers_itself(said):
            return False
        if any(map(_is_request, said[-1:] if is_listed else said[-4:])):
            return True
    return False


def _answers_itself(said: list[str]) -> bool:
    return (
        len(said) > 1
        and said[-2].endswith("?")
        and bool(re.match(r"(?:because|yes|no)\b[^?]*+$", said[-1]))
    )


def _is_request(sentence: str) -> bool:
    if _COURTESY.search(sentence):
        return False
    return sentence.rstrip(") ").endswith(("?", "\uff1f")) or bool(_REQUEST.search(sentence))


def says_waiting(reply: str) -> bool:
    """Whether the agent says that it waits for background work or subagents."""
    return any(_WAITING.search(sentence) for sentence in _last_sentences(_ending(reply), 6))


def explains_inability(reply: str) -> bool:
    """Whether the agent says that it could not run, test or continue, and why."""
    return _gives_up(_last_sentences(_ending(reply), _LAST_LINES))


def _gives_up(said: list[str]) -> bool:
    return any(
        _GIVES_CAUSE.search(sentence) or _REASON.search(" ".join(said[max(0, at - 1) : at + 2]))
        for at, sentence in enumerate(said)
        if _UNABLE.search(sentence)
    )
