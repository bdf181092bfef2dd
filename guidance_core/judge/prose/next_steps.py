"""Notice a reply whose last words announce work that the agent has not done."""

import re

from guidance_core.judge.prose.endings import WAITING, Line, ends_on_request, gives_up, last_lines
from guidance_core.judge.prose.patterns import any_of, lazy, phrases

# A remark between tool calls is short. In a longer reply, only plain announcements count.
_LONGEST_REMARK = 600

# Stems, so that each also matches its -ing form.
_WORK = "(?:re-?)?" + any_of("""
    add, adjust, analy[sz], apply, build, check, clean, collect, commit, compar, confirm, continu,
    convert, creat, debug, delet, dig, do, draft, drop, edit, examin, execut, explor, extend,
    extract, fetch, figur, find, finish, fix, gather, grep, identify, implement, inspect, install,
    investigat, launch, locat, look, mak, migrat, modify, mov, open, patch, port, proceed, pull,
    push, read, rebas, refactor, remov, renam, replac, reproduc, revert, review, run, scan, search,
    set, split, start, switch, tak, test, tighten, trac, try, understand, updat, validat, verify,
    wir, work, wrap, writ
""")
_WORKING = rf"{_WORK}[a-z]?ing\b"
# After "let me" or "I'll", these speak, promise or stand down, and start no work.
_NO_WORK = phrases(r"""
    know, be, not, never, always, wait, await, stop, pause, hold, leave, let, stand, stay, stick,
    keep(?! (?:going|digging|looking|working)), remember, avoid, note, defer, summari[sz]e, explain,
    recap, clarify, say, admit, assume, hope, call (?:it|this|that|out), report, notify, ping,
    get back, need(?! to), have(?! (?:a|another) look), happily, gladly, discuss, treat, consider,
    skip(?!.{1,60} and ), flag, mention, (?:provide|give)(?! it), share, hear, talk, face, respect,
    refrain, end, wrap (?:it |this )?up, concede, grant, point, rephrase, answer, see you, show,
    walk, break (?:it|this|that) down, outline, lay out, illustrate, put it, follow your, do better,
    take an example, imagine, suppose, add that (?:the|this|it|i|there),
    take (?:that|this|it) as, go with, take your, drop (?:it|(?:that|the) (?:idea|point|suggestion))
""")
# After "I'm", these describe a stance or what the reply or the code does.
_NO_ACTION = phrases(r"""
    (?:see|us|leav|guess|assum|hop|think|lean|wait|keep|treat|stopp|paus|hold|skipp|miss|gett)ing,
    (?:recommend|suggest|propos|flagg|call|say|ask|wonder|hav|be|go|feel|will|bett|rely|tell)ing,
    (?:count|expect|interpret|infer|inferr|not|mention|referr|stand|stay|stick|speculat|bas)ing,
    (?:choos|decid|opt|agree|disagree|offer|warn)ing,
    (?:hand|yield|giv|summari[sz]|report|shar)ing,
    (?:describ|show|declin|defer|deferr|ignor|notic|hitt|struggl|lack|follow|talk|listen)ing,
    \w{1,20}ing (?:from|under|forward|back on|not), (?:read|tak)ing (?:\w{1,12} ){1,2}as,
    running into, (?:no|some|any)thing, (?:return|pass|rais|throw|catch|cach)ing
""")

_START = r"(?:^|[,;:\u2013\u2014] ?|\b(?:so|and|but|now|next|then|first) |- )"
_ADVERBS = "(?:{} ){{0,3}}+".format(
    any_of("now, also, just, first, then, next, quickly, still, actually, instead, go ahead and")
)
_LET_ME = lazy(rf"{_START}let(?: me|'s| us) {_ADVERBS}")
_I_WILL = lazy(rf"{_START}i(?:'ll| will|(?:'m| am) (?:now )?(?:going|about) to) {_ADVERBS}")
_I_AM = lazy(rf"{_START}i(?:'m| am) {_ADVERBS}(?=[\w-]{{2,20}}ing\b)")
_MUST = any_of("""
    i (?:now |still |also )?need to,
    my next step is to, (?:now|next|first),? (?:i should|i can|i want to|we need to|we'll|we will)
""")
_PLAIN_STEPS = (
    rf"{_START}{_MUST} {_ADVERBS}(?!(?<=i can )see)(?:{_WORK}|see)",
    rf"\bwhich i(?:'ll| will) {_WORK}\w{{0,2}} (?:now|next)\b",
    rf"^(?:now|next),? to {_WORK}[^,]{{0,120}}$",
    r"^(?:now|next),? on ?to ",
)
_PLAIN_STEP = lazy("|".join(_PLAIN_STEPS))
# "Time to build it." is a step; "Time to build fell to 12 s." is a measurement.
_TIME_TO = lazy(rf"time to {_WORK}")
_MEASURE = lazy(r"\d ?(?:m?s|sec(?:ond)?s?|min(?:ute)?s?|%)(?!\w)")
_TERSE_STEPS = (
    rf"^i (?:should|want to) {_ADVERBS}(?!add that ){_WORK}",
    r"^(?:moving )?on ?to |^moving on to ",
    r"^now (?:for )?the [\w-]{1,20}\.$",
)
_TERSE_STEP = lazy("|".join(_TERSE_STEPS))
# "Checking the lockfile." has no verb of its own; "Checking the lockfile takes a while." has.
_HEADLINE = lazy(rf"(?:(?:now|next),? )?{_WORKING}(?P<rest>[^,;:]{{0,80}})(?:\.|…)$")
_HEADLINE_IS_DATED = lazy(r"^(?:now|next)\b|(?: now\.| next\.|\.\.\.|…)$")
_OBJECT = phrases("the, a, an, that, those, it, them, CODE, in, into, with, for, up, again")
_FINITE_VERB = lazy(
    r"\b(?:is|are|was|were|would|will|should|can|could|may|might|did|made|took|broke|gave|had)\b"
    r"|n't\b|(?<!\bthe)(?<!\ba)(?<!\bthose) \w{2,20}(?:[^s\W]s|ed)\b(?!\.| now\.| next\.)"
    r"| (?:work|pass|fail|help|succeed)(?:s|es|ed)\b"
)

_DEPENDS_ON_USER = phrases("""
    (?:if|once|when|whenever|after|unless|until|as soon as) (?:that's|that is|so|needed|approved),
    (?:if|once|when|whenever|after|unless|until|as soon as) (?:confirmed|ready),
    (?<!happens )(?<!see )(?<!check )(?:if|once|when|whenever|after|unless|until|as soon as) you,
    (?:if|when) it (?:comes|happens|recurs|fails), let me know, say the word, just say, tell me,
    your (?:go|call|approval|confirmation|ok|answer|reply|decision|input|signal|choice),
    whichever, whatever you, on request
""")
_CONDITIONAL = lazy(r"(?:if|once|when|otherwise)\b")
_SOME_OTHER_TIME = phrases(r"""
    next time, from now on, from here on, going forward, in (?:the )?future, later(?! in), tomorrow,
    follow-up, separate pr, for now(?! and| but), (?:before|after|for) (?:each|every) \w{1,20}\.$,
    (?:each|every) time, before \w{1,20}ing anything, for the rest of, out of scope
""")
_ACKNOWLEDGES = lazy(r"(?:understood|got it|noted|agreed|will do|saved to memory)\b")
_HABIT = lazy(r"\bi(?:'ll| will) (?:use|make sure|follow|prefer|default)\b")
# "Send the log and I'll look": what precedes the promise is the user's to do, not a statement.
_ASKS_FIRST = lazy(
    r"(?!(?:i|we|the|this|that|it|there|now|next|first|let's|let me|good|ok|okay|CODE)\b)"
    r".{0,300}\b(?:and|then) i(?:'ll| will)\b"
)
_RESULTS = any_of("""
    done, fixed, yes, yep, no, nope, confirmed, all, everything, that's, i've, i have, looks, found,
    it (?:is|was|does|works)
""")
_REPORTS_RESULT = lazy(rf"{_RESULTS}\b")
# A step's title, or a tool call written out as text, may follow the announcement.
_TRAILER = lazy(r"step \d|</?(?:function|parameter|execute|invoke|tool)")


def announces_next_step(reply: str) -> bool:
    """Whether the reply's last words name work that the agent is about to do itself."""
    ending = last_lines(reply)
    while ending and _TRAILER.match(ending[-1].sentences[0]):
        ending.pop()
    prose = next((line.sentences for line in reversed(ending) if not line.is_listed), None)
    if prose is None or ends_on_request(ending):
        return False
    if reply.rstrip().endswith(":") and ending[-1].sentences[-1].endswith(":"):
        # With nothing after the colon, this was the lead-in to a tool call.
        return not ending[-1].is_listed and " " in prose[-1]
    candidates = _candidates(ending, prose)
    is_remark = len(reply) <= _LONGEST_REMARK and not any(line.is_listed for line in ending)
    steps = [sentence for sentence in candidates if _is_step(sentence, is_remark)]
    if not steps or (steps[-1] != candidates[-1] and _REPORTS_RESULT.match(candidates[-1])):
        return False
    closing = [*prose[-3:], *ending[-1].sentences]
    works_round_it = steps[-1].startswith(("let", "now")) or "instead" in steps[-1]
    return not (
        any(map(_DEPENDS_ON_USER.search, candidates))
        or any(map(WAITING.search, closing))
        or (gives_up(closing) and not works_round_it)
        or (_ACKNOWLEDGES.match(prose[0]) and _HABIT.search(steps[-1]))
    )


def _candidates(ending: list[Line], prose: list[str]) -> list[str]:
    """The sentences that could be the announcement."""
    if ending[-1].is_listed:
        # A list is a plan only if the line over it says so.
        return prose[-1:] if prose[-1].endswith(":") else []
    return prose[-2:]


def _is_step(sentence: str, is_remark: bool) -> bool:
    if sentence.endswith("?") or _CONDITIONAL.match(sentence):
        return False
    if _starts_work(_LET_ME, sentence):
        return "let me" in sentence or not _SOME_OTHER_TIME.search(sentence)
    if _ASKS_FIRST.match(sentence) or _SOME_OTHER_TIME.search(sentence):
        return False
    return bool(
        _starts_work(_I_WILL, sentence)
        or _PLAIN_STEP.search(sentence)
        or (_TIME_TO.match(sentence) and not _MEASURE.search(sentence))
        or _is_under_way(sentence, is_remark)
        or _is_headline(sentence, is_remark)
        or (is_remark and _TERSE_STEP.match(sentence))
    )


def _starts_work(opening: re.Pattern[str], sentence: str) -> bool:
    return any(not _NO_WORK.match(sentence, match.end()) for match in opening.finditer(sentence))


def _is_under_way(sentence: str, is_remark: bool) -> bool:
    """Whether the agent says "I'm" doing something that takes a tool."""
    actions = (sentence[match.end() : match.end() + 80] for match in _I_AM.finditer(sentence))
    return any(
        not _NO_ACTION.match(action) and (is_remark or re.match(_WORKING, action))
        for action in actions
    )


def _is_headline(sentence: str, is_remark: bool) -> bool:
    headline = _HEADLINE.match(sentence)
    if not headline or _FINITE_VERB.search(sentence):
        return False
    is_dated = bool(_HEADLINE_IS_DATED.search(sentence))
    return is_dated or (is_remark and bool(_OBJECT.match(headline["rest"].lstrip())))
