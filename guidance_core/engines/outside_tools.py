"""Tools that are not an engine's own, such as an MCP server's, known by name and arguments.

No standard says which of them edit or run. One that is not plainly either proves nothing, and is
not taken for idle unless its name says so.
"""

import re
import shlex
from dataclasses import replace

from guidance_core.engines import edits, fields
from guidance_core.engines.base import in_folder, patched_paths
from guidance_core.engines.fields import Json, maybe_text, table, tables, text
from guidance_core.judge.bounds import MOST_CHARACTERS
from guidance_core.judge.events import EditText, FileEdit, ShellEnd, ToolEnd
from guidance_core.lib.text import both_ends, json_object

_LONGEST_NAME = 200
_WORD = re.compile(r"[A-Z]?[a-z0-9]+|[A-Z]+(?![a-z])")
_CHANGE = "write|edit|create|update|modify|patch|append|delete|remove|move|rename|copy|save|replace"
# These match the end of a name, since most engines do not mark where the server's part ends.
_EDITOR = re.compile(
    rf"\b(?:(?:{_CHANGE})(?: (?:to|in|new|text|string|multiple))* files?(?: contents?| text)?"
    rf"|file (?:{_CHANGE})|edit block|multi edit|apply (?:patch|diff)|str replace|text editor"
    r"|replace (?:symbol body|regex|content|lines)|insert (?:after symbol|before symbol|at line)"
    r"|rename symbol|delete lines|str replace (?:editor|based edit tool))$"
)
_SHELL = re.compile(
    r"\b(?:(?:run|exec|execute|start)(?: in)?(?: shell| terminal| bash)? (?:command|cmd|process)"
    r"|shell(?: exec| execute| command| run)?|bash|terminal|exec)$"
)
_RUNS = re.compile(r"\b(?:run|exec|execute|eval|repl|js|pytest|tests?|build|process)\b")
_RUNS_NO_CODE = re.compile(r"\b(?:get|list|search|find|create|kill|sql|query)\b")
_SUBAGENT = re.compile(r"^(?:task|send message|send input|wait)$|\b(?:sub)?agents?\b")
_WATCHES = re.compile(
    r"\b(?:browser|playwright|puppeteer|chrome|devtools|screenshot|preview|simulator|console"
    r"|logs?|output|diagnostics)\b"
)
_IDLE = re.compile(
    r"\b(?:read|view|grep|glob|ls|list|search|websearch|find|get|fetch|webfetch|docs?|ask|question"
    r"|plan|todos?|todoread|task|skill|memory|edit|write|patch|replace|notification|worktree|cron"
    r"|schedule|harness|issues?|comments?|pull request|thinking|sequentialthinking|topic)\b"
)
# A server or an argument that puts the file or the command somewhere other than this machine.
_REMOTE_SERVER = re.compile(r"\b(?:github|gitlab|gitea|g?drive|dropbox|s3|ssh|s?ftp|slack)\b")
_REMOTE_KEYS = ("owner", "repo", "bucket", "host", "url", "container", "pod", "sandbox_id")
_PATH_KEYS = ("path", "file_path", "filePath", "relative_path", "pathInProject", "target_file")
_FOLDER_KEYS = ("cwd", "workdir", "directory", "working_directory", "workingDir")
_STATUS_KEYS = ("exit_code", "exitCode", "return_code", "returncode")
_TEXT_KEYS = (("oldText", "newText"), ("old_string", "new_string"), ("old_str", "new_str"))
_STATUS_LINE = re.compile(
    r"\W{0,3}(?:(?:command|process) \w+ with )?exit(?:ed with)?[ _](?:code|status)"
    r"\W{1,3}?(-?\d{1,10})\W{0,3}",
    re.IGNORECASE,
)


def tool_end(tool: str, given: Json, result: object, *, failed: bool = False) -> ToolEnd:
    """`result` is text, a list of content blocks, or an MCP result that holds such a list."""
    name = " ".join(_WORD.findall(tool[-_LONGEST_NAME:])).lower()
    whole = result if isinstance(result, dict) else {"content": result}
    failed = failed or whole.get("isError") is True
    is_local = not _REMOTE_SERVER.search(name) and not any(map(given.get, _REMOTE_KEYS))
    if _EDITOR.search(name) or tool.endswith(("__Edit", "__Write")):
        return _edit(name, given) if is_local and not failed else ToolEnd()
    if _SHELL.search(name):
        ran = _shell_end(given, whole, failed=failed) if is_local else None
        return ran or ToolEnd(may_have_run=True)
    if _RUNS.search(name) and not _RUNS_NO_CODE.search(name):
        return ToolEnd(may_have_run=True)
    if _SUBAGENT.search(name):
        return ToolEnd(unread="subagent", hands_off=tool == "SendMessage" or "team_name" in given)
    return ToolEnd(unread="tool" if _WATCHES.search(name) or not _IDLE.search(name) else "")


def _first(source: Json, keys: tuple[str, ...]) -> str:
    return next(filter(None, (text(source, key) for key in keys)), "")


def _edit(name: str, given: Json) -> ToolEnd:
    if given.get("dryRun") or given.get("dry_run") or given.get("command") == "view":
        return ToolEnd()
    if paths := patched_paths(maybe_text(given, "patch")):
        return FileEdit(paths=paths, texts=edits.patched(text(given, "patch")))
    path = _first(given, (*_PATH_KEYS, "source")).removeprefix("file://")
    target = text(given, "destination").removeprefix("file://")
    if not path or "://" in path + target:
        return ToolEnd()
    if not target:
        return FileEdit(paths=(path,), texts=_texts(name, path, given))
    if name.endswith("copy file"):
        return FileEdit(paths=(target,))
    return FileEdit(paths=(path, target), texts=(EditText(path, "", "", target),))


def _texts(name: str, path: str, given: Json) -> tuple[EditText, ...]:
    if name.endswith(("delete file", "remove file")):
        return (EditText(path, None, None),)
    if name.endswith(("write", "write file")) and "append" not in (given.get("mode"), *given):
        return edits.rewritten(path, None, fields.maybe_text(given, "content"))
    listed = tables(given, "edits") or [given]
    changes = [each for keys in _TEXT_KEYS for each in edits.replacements(listed, *keys)]
    return edits.replaced(path, changes)


def _shell_end(given: Json, result: Json, *, failed: bool) -> ShellEnd | None:
    command = _line(given, "command") or _first(given, ("command", "cmd"))
    shown = both_ends("\n".join(fields.texts(result, "content")), MOST_CHARACTERS).strip()
    ended = _structured(table(result, "structuredContent") or json_object(shown) or result)
    ended = ended or _printed(shown)
    # An error with no status may be the server's own, from before the command started.
    if not command or (ended.exit_code is None and (failed or not ended.output)):
        return None
    command = f"{command} {_line(given, 'args')}".rstrip()
    return replace(ended, command=in_folder(command, _first(given, _FOLDER_KEYS)))


def _line(given: Json, key: str) -> str:
    """Words as a command line. One that is cut here is past what the shell reader takes, too."""
    left, words = MOST_CHARACTERS, []
    for word in fields.strings(given, key):
        if left > 0:
            words.append(word[:left])
        left -= len(word)
    return shlex.join(words)


def _structured(result: Json) -> ShellEnd | None:
    statuses = (fields.whole_number(result, key) for key in _STATUS_KEYS)
    status = next((each for each in statuses if each is not None), None)
    output = "\n".join(filter(None, (text(result, key) for key in ("output", "stdout", "stderr"))))
    if status is None and not output:
        return None
    return ShellEnd(command="", output=output, exit_code=status)


def _printed(shown: str) -> ShellEnd:
    outer_lines = (shown.partition("\n")[0], shown.rpartition("\n")[2])
    status = next(filter(None, map(_STATUS_LINE.fullmatch, outer_lines)), None)
    return ShellEnd(command="", output=shown, exit_code=int(status[1]) if status else None)
