"""Parse a script with tree-sitter-bash into a small tree with the shell's own precedence.

The grammar hangs a redirect on the whole list before it, so `a && b 2>&1 | c` would read as
`(a && b) | c`. Lists are therefore flattened to commands and operators, and grouped again here.
"""

import re
from dataclasses import dataclass, field

from tree_sitter import Node

from guidance_core.judge.shell.budget import Budget
from guidance_core.judge.shell.grammar import top_nodes
from guidance_core.judge.shell.heredocs import lift_heredocs

# Nesting deeper than this is not read, which also bounds the recursion.
MAX_DEPTH = 16

_FLAT = frozenset({"list", "pipeline", "redirected_statement", "negated_command", "ERROR"})
_SIMPLE = frozenset(
    {"command", "declaration_command", "variable_assignment", "variable_assignments"}
)
_GROUPS = {"subshell": "subshell", "compound_statement": "block", "do_group": "block"}
_LOOPS = frozenset({"for_statement", "c_style_for_statement", "while_statement"})
_SUBSTITUTIONS = frozenset({"command_substitution", "process_substitution"})
_QUOTING = re.compile(r"""'([^']*)'|"((?:[^"\\]++|\\.)*+)"|\\(.)""", re.DOTALL)
_ESCAPE_IN_STRING = re.compile(r'\\(["\\$`])')
_TIMED_BLOCK = re.compile(r"\btime\s+(?=\{\s|for\s|while\s)")


@dataclass
class Step:
    """A simple command, or a compound one whose `parts` are scripts.

    Forms: simple, block, subshell, loop, case, function, and if (condition, branch, ..., else).
    """

    form: str = "simple"
    words: list[str] = field(default_factory=list)
    assignments: list[str] = field(default_factory=list)
    parts: list["Script"] = field(default_factory=list)  # For a simple command, its `$( )`.
    redirects: list[tuple[str, str]] = field(default_factory=list)
    stdin: str = ""


@dataclass
class Pipeline:
    joiner: str  # What stands before it: ";", "&&" or "||".
    steps: list[Step] = field(default_factory=list)
    negated: bool = False
    background: bool = False


Script = list[Pipeline]


def parse(text: str, budget: Budget, depth: int = 0) -> Script:
    text, bodies = lift_heredocs(budget.take(text), budget)
    # The grammar does not know `time` as a keyword.
    source = _TIMED_BLOCK.sub("time; ", text).encode(errors="replace")
    return _Reader(source, bodies, budget).script(top_nodes(source, budget), depth)


def _unquote(match: re.Match[str]) -> str:
    if match[2] is not None:
        return _ESCAPE_IN_STRING.sub(r"\1", match[2])
    return match[1] or (match[3] or "").strip("\n")


@dataclass
class _Reader:
    source: bytes
    bodies: dict[str, str]
    budget: Budget

    def script(self, nodes: list[Node], depth: int) -> Script:
        script: Script = []
        joiner, negated = ";", False
        self.budget.is_cut |= depth >= MAX_DEPTH
        stack = nodes[::-1] if depth < MAX_DEPTH else []
        while stack:
            node = stack.pop()
            kind = node.type
            if kind in _FLAT:
                stack += node.children[::-1]
            elif kind in ("&&", "||", "|", "|&"):
                joiner = kind
            elif kind == "!":
                negated = True
            elif kind == "&":
                for pipeline in reversed(script):
                    pipeline.background = True
                    if pipeline.joiner == ";":
                        break
            elif kind.endswith("_redirect") and script:
                self.redirect(node, script[-1].steps[-1], depth)
            elif step := self.step(node, depth):
                if joiner not in ("|", "|&") or not script:
                    script.append(Pipeline(joiner if script else ";", negated=negated))
                script[-1].steps.append(step)
                joiner, negated = ";", False
        return script

    def step(self, node: Node, depth: int) -> Step | None:
        kind = node.type
        if kind in _SIMPLE:
            return self.simple(node, depth)
        if kind == "test_command":
            return Step(words=["test", self.word(node)], parts=self.substitutions(node, depth))
        if kind in _GROUPS:
            return Step(_GROUPS[kind], parts=[self.script(node.children, depth + 1)])
        if kind == "if_statement":
            return Step("if", parts=self.branches(node, depth + 1))
        if kind in _LOOPS:
            loop = Step("loop", parts=[self.script(node.children, depth + 1)])
            name, value = node.child_by_field_name("variable"), node.child_by_field_name("value")
            if name and value:
                loop.assignments.append(f"{self.word(name)}={self.word(value)}")
            return loop
        if kind == "case_statement":
            items = [child for child in node.children if child.type == "case_item"]
            value = node.child_by_field_name("value")
            branches = [self.script(item.children, depth + 1) for item in items]
            return Step("case", words=[self.word(value)] if value else [], parts=branches)
        if kind == "function_definition" and (name := node.child_by_field_name("name")):
            body = self.script(node.children, depth + 1)
            return Step("function", words=[self.word(name)], parts=[body])
        return None

    def simple(self, node: Node, depth: int) -> Step:
        step = Step()
        for child in [node] if node.type == "variable_assignment" else node.children:
            kind = child.type
            if kind == "subshell":  # `time (a; b)`
                timed = Pipeline(";", [Step(words=step.words)])
                return Step("subshell", parts=[[timed, *self.script(child.children, depth + 1)]])
            if kind.endswith("_redirect"):
                self.redirect(child, step, depth)
                continue
            word = self.word(child)
            (step.assignments if kind == "variable_assignment" else step.words).append(word)
            if kind != "raw_string" and ("(" in word or "`" in word):
                step.parts += self.substitutions(child, depth)
        return step

    def branches(self, node: Node, depth: int) -> list[Script]:
        groups: list[list[Node]] = []
        for child in node.children:
            for part in child.children if child.type.endswith("_clause") else [child]:
                if part.type in ("if", "then", "elif", "else"):
                    groups.append([])
                elif groups:
                    groups[-1].append(part)
        return [self.script(group, depth) for group in groups]

    def redirect(self, node: Node, step: Step, depth: int) -> None:
        children = node.children
        split = 2 if children and children[0].type == "file_descriptor" else 1
        operator = "".join(self.word(child) for child in children[:split])
        target, *arguments = [self.word(child) for child in children[split:]] or [""]
        if operator == "<<<":
            step.stdin = target
        elif target in self.bodies:
            step.stdin = self.bodies[target]
        else:
            step.redirects.append((operator, target))
        if step.form == "simple":
            step.words += arguments
            if "(" in target:
                step.parts += self.substitutions(node, depth)

    def substitutions(self, node: Node, depth: int) -> list[Script]:
        found, stack = [], [node]
        while stack:
            node = stack.pop()
            if node.type in _SUBSTITUTIONS:
                found.append(self.script(node.children, depth + 1))
            else:
                stack += node.named_children[::-1]
        return found

    def word(self, node: Node) -> str:
        text = self.source[node.start_byte : node.end_byte].decode(errors="replace")
        return _QUOTING.sub(_unquote, text)
