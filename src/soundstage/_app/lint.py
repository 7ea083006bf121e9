"""What `check` finds in an app's code without running a call: the real clock, randomness, and recorded ids."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from soundstage._app.program import Program, is_for_tasks

_CLOCK = re.compile(r"time\.(time|monotonic|perf_counter)(_ns)?|datetime\.(datetime|date)\.(now|utcnow|today)")
_RANDOM = re.compile(r"random\.(?!Random$).*|secrets\.(?!compare_digest).*|uuid\.uuid[1467]|os\.(urandom|getpid)")
# Long, and with a digit: no word of the application's own.
_LIKE_AN_ID = re.compile(r"(?=.*\d)[\w-]{8,}")


@dataclass(frozen=True, slots=True)
class Finding:
    # "clock", "randomness", "module-state" and "schema" fail a check. "recorded-id" and "unrecorded-value" do not.
    kind: str
    place: str
    message: str


def findings_in_code(program: Program, keys: Collection[str]) -> Iterator[Finding]:
    """`keys` are those of the starting state's rows."""
    for file, content in program.files.items():
        if file.endswith(".py") and not is_for_tasks(file):
            tree = ast.parse(content)
            for line, kind, message in (*_unrepeatable(tree), *_recorded_ids(tree, keys)):
                yield Finding(kind, f"line {line} of {file}", message)


def _unrepeatable(tree: ast.Module) -> Iterator[tuple[int, str, str]]:
    imported = _imported(tree)
    for node in ast.walk(tree):
        if isinstance(node, ast.Global):
            yield node.lineno, "module-state", f"`global {node.names[0]}` is shared by all episodes. Use the store."
        elif isinstance(node, ast.Attribute | ast.Name) and (name := _dotted(node, imported)):
            if _CLOCK.fullmatch(name):
                yield node.lineno, "clock", f"{name} reads the real clock. Use call.now."
            elif _RANDOM.fullmatch(name) and name.count(".") == 1:
                yield node.lineno, "randomness", f"{name} is not repeatable. Use store.uuid() or store.token()."
        elif isinstance(node, ast.Call) and not node.args and _dotted(node.func, imported) == "random.Random":
            yield node.lineno, "randomness", "random.Random() has no seed. Give it store.token()."
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id == "hash":
            yield node.lineno, "randomness", "hash() differs from one process to the next. Use hashlib."


def _imported(tree: ast.Module) -> dict[str, str]:
    names: dict[str, str] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names |= {each.asname or each.name: each.name for each in node.names}
        elif isinstance(node, ast.ImportFrom) and not node.level:
            names |= {each.asname or each.name: f"{node.module}.{each.name}" for each in node.names}
    return names


def _dotted(node: ast.expr, imported: dict[str, str]) -> str | None:
    if isinstance(node, ast.Attribute):
        return (outer := _dotted(node.value, imported)) and f"{outer}.{node.attr}"
    return imported.get(node.id) if isinstance(node, ast.Name) else None


def _recorded_ids(tree: ast.Module, keys: Collection[str]) -> Iterator[tuple[int, str, str]]:
    for statement in tree.body:
        if not any(
            isinstance(each, ast.Attribute) and each.attr == "start"
            for each in getattr(statement, "decorator_list", ())
        ):
            for constant in _constants_like_ids(statement):
                if str(constant.value) in keys:
                    message = f"{constant.value!r} is a recorded id. Find that row by what makes it special."
                    yield constant.lineno, "recorded-id", message


def _constants_like_ids(statement: ast.stmt) -> Iterator[ast.Constant]:
    """A short id is known only by its use: as the key given to the store, or compared with something called an id."""
    for node in ast.walk(statement):
        used: list[ast.expr] = []
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and _LIKE_AN_ID.fullmatch(node.value):
            yield node
        elif isinstance(node, ast.Call) and ast.unparse(node.func) in ("store.get", "store.peek"):
            used = node.args[1:]
        elif isinstance(node, ast.Compare) and re.search(r"(\b|_)(id|key)['\"]?\]?$", ast.unparse(node.left)):
            used = node.comparators if isinstance(node.ops[0], ast.Eq | ast.NotEq) else []
        yield from (
            each
            for each in used
            if isinstance(each, ast.Constant) and str(each.value).isdecimal() and len(str(each.value)) < 8
        )
