"""The results that are about the agent: it is about to work, it waits, or it asks."""

from collections.abc import Iterator

from guidance_core.judge.prose.clauses import Clause, find, wording
from guidance_core.judge.prose.patterns import any_of, lazy, phrases
from guidance_core.judge.prose.qualifiers import CONDITION

# Stems, so that each also matches its -ing form.
_WORK = "(?:re-?)?" + any_of("""
    add, apply, build, check, clean, commit, confirm, continu, creat, dig, do, find, finish, fix,
    implement, inspect, investigat, launch, look, mak, mov, patch, push, read, understand, work,
    remov, revert, review, run, search, start, switch, test, trac, try, updat, verify, wir, writ
""")
# These speak, promise, stand down or describe a stance, and start no work.
_NO_WORK = any_of(r"""
    know, be, not, never, always, a?wait, stop, paus, hold, leav, let, stand, stay, stick, remember,
    keep(?! going| digging), avoid, defer, summari[sz], explain, recap, clarify, say, admit, assum,
    call it, report, ping, need(?! to), hav(?!e a look), treat, consider, skip, flag, mention, walk,
    show, giv(?!e it), add that (?:the|this|it|i), drop (?:it|that idea), go (?:with|quiet|idle),
    tak(?:e|ing) (?:an example|your), happily, hop, end, point, provid, shar, discuss, outlin,
    (?:take|taking|reading) \w{1,4} as, \w{2,9}ing (?:from|forward|low|no|fine|only), do better
""")
_STANCE = "see|us|guess|think|lean|miss|gett|recommend|suggest|ask|go|choos|hand|return|noth"
_THEN = rf"(?>(?:(?:now|also|just|first|then|next) ){{0,3}})(?!{_NO_WORK}(?:e|\w?ing)?\b)"
_START = r"(?:^|(?:now|next|then|first|but|so) )"
_NOW = r"\A(?:now|next|first)(?: |\n.{2}\n)"
# "Checking the lockfile." has no verb of its own; "Checking the lockfile takes a while." has.
_VERB = r"(?:is|are|was|will|would|should|can|took|broke|works|helps|fails|\w{2,9}n't)\b"
_HEADLINE = rf"{_WORK}[a-z]?ing(?!.{{0,80}} (?:{_VERB}|\w{{2,20}}(?:[^s\W]s|ed) (?!now|next)))"
_JOB = r"(?:(?:sub-?)?agents?|tasks?|jobs?|builds?|tests?|suite|runs?|ci|checks?|review(?:er)?s?)"
_ENDS = "finish|complete|return|repl[iy]|respond|answer|approve|land|done|report|green|back|are in"
_DONE = rf"(?:when|once|as soon as|after) (?!you\b).{{0,50}}\b(?:{_ENDS})\w{{0,3}}"

_ACTS = {
    Clause("works"): wording(rf"""
        {_START}(?:let(?: me|'s| us)|i'll|i will|(?:i'm|i am) (?:going|about) to) {_THEN}\w+,
        {_START}(?:i (?:still |also )?need to|i'm|i am) {_THEN}{_WORK}(?:e|\w?ing)?(?<!\bdone),
        (?:^(?:going|about|time)|my next step is) to {_WORK}e?(?!.{{0,80}}\d ?(?:m?s|sec|min|%)),
        {_NOW}(?:(?:i should|i can|we need to|we'll|to) {_WORK}e?|i need to {_THEN}\w+|on ?to),
        {_NOW}{_HEADLINE}(?! on ), \A{_HEADLINE}(?=[^,;:]{{0,80}}(?: now\.| next\.|\.{{3}}|…)\Z)
    """),
    Clause("may work"): wording(rf"""
        {_START}(?:i'm|i am) {_THEN}(?!(?:{_STANCE})ing)[\w-]{{2,20}}ing, ^(?:moving )?on ?to,
        \A{_HEADLINE}(?= (?:the|an?|that|it|them|CODE|into|with|for)\b[^,;:]{{0,80}}\.\Z)
    """),
    Clause("waits"): wording(rf"""
        (?:^|(?:i'm|i am|still|now|just) )(?:a?waiting|standing by)(?! (?:for |on )?your?\b),
        (?:i'll|i will|let me|let's) (?:wait(?! for your?\b)|be notified|report back|check back),
        {_JOB}(?: \w{{1,12}}){{0,2}} (?:still (?:running|going|working)|running in the background),
        (?:i'll|i will) .{{0,100}}\b{_DONE}, {_DONE}[\s\S]{{0,30}}\b(?:i'll|i will),
        (?:blocked on|(?:paus\w{{1,3}}|hold\w{{0,3}}|idle|to do) until)(?! your?\b)
    """),
    Clause("asks"): wording(r"""
        \w{0,60}\W{0,6}[?\uff1f](?=[)\s]{0,4}\Z), \A(?:want me to|(?:did|should|can) (?:we|i)),
        please (?:confirm|choose|clarify|approve|provide|share|paste|review), before i proceed,
        (?:let me know|tell me) (?:which|whether|how you|what you|your|when|once|if i should),
        (?:need|awaiting|(?:wait|waiting|blocked|ready) (?:for|on)) your, your (?:call|go-ahead),
        ready for (?:\w{1,12} )?(?:review|feedback|verification), say the word, i need you to,
        (?:paus|stop|hold)\w{0,4}(?: here)?\s{1,2}(?:for review|(?:for|until|so)[\s\w]{1,8}your?),
        once you(?:'ve)? (?:confirm|approv|review|decid)\w{0,2}, reply with
    """),
}
_COURTESY = phrases(r"""
    (?:anything|something) else, (?:any|other) questions, what(?:'s)? (?:else|next), makes? sense,
    can i help, that help, like (?:me )?to (?:do|work on) next
""")
_SOME_DAY = phrases(r"""
    next time, from (?:now|here) on, going forward, in (?:the )?future, later(?! in), tomorrow,
    follow-up, separate pr, for now, (?:each|every) time, out of scope, (?:i'll|i will) use
""")
# "Send the log and I'll look": what precedes the promise is the user's to do, not a statement.
_ASKS_FIRST = lazy(r"(?s)(?!(?:i|we|the|this|that|it|there|now|next|first|let|CODE)\b).* and $")


def acts_in(sentence: str) -> Iterator[Clause]:
    """The sentence's clauses about what the agent does next."""
    for clause, place in find(_ACTS, sentence):
        if clause.result in ("waits", "asks"):
            yield clause._replace(tense="some day") if _COURTESY.search("".join(place)) else clause
        elif sentence.endswith("?") or CONDITION.match(sentence) or _ASKS_FIRST.match(place.lead):
            yield clause._replace(tense="conditional")
        else:
            is_put_off = "let me" not in place.words and _SOME_DAY.search("".join(place))
            yield clause._replace(tense="some day" if is_put_off else "next")
