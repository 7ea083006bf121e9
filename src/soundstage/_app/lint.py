"""What `check` finds in an app's code without running a call: shared state, the real clock, randomness, and ids."""

from __future__ import annotations

import ast
import inspect
import random
import re
from collections.abc import Collection, Iterator, Mapping, MutableMapping, MutableSequence, MutableSet
from dataclasses import dataclass
from typing import Any

from soundstage._app.program import Program, is_for_tasks

_CLOCK = re.compile(
    r"time\.(time|monotonic|perf_counter|process_time|clock_gettime)(_ns)?|datetime\.(datetime|date)\.(now|utcnow|today)"
)
# These read the clock when they are given no more than so many arguments.
_CLOCK_BY_DEFAULT = {f"time.{name}": 0 for name in ("gmtime", "localtime", "ctime", "asctime")}
_CLOCK_BY_DEFAULT |= {"time.strftime": 1, "email.utils.formatdate": 0}
_RANDOM = re.compile(
    r"random\.(?!Random$)\w+|secrets\.(?!compare_digest)\w+|uuid\.uuid[1467]|os\.(urandom|getrandom|getpid)"
    r"|email\.utils\.make_msgid"
)
_CHANGES = re.compile(r"append|extend|insert|add|update|setdefault|pop|popitem|remove|discard|clear|(append|pop)left")
# Long, and with a digit: no word of the application's own.
_LIKE_AN_ID = re.compile(r"(?=.*\d)[\w-]{8,}")


@dataclass(frozen=True, slots=True)
class Finding:
    # "clock", "randomness", "module-state" and "schema" fail a check. "recorded-id" and "unrecorded-value" do not.
    kind: str
    place: str
    message: str


def findings_in_code(
    program: Program, keys: Collection[str], modules: Mapping[str, Mapping[str, Any]]
) -> Iterator[Finding]:
    """`keys` are those of the starting state's rows, and `modules` has each file's global values."""
    for file, content in program.files.items():
        if file.endswith(".py") and not is_for_tasks(file):
            tree, values = ast.parse(content), modules.get(file, {})
            found = (*_unrepeatable(tree, values), *_shared(tree, values), *_recorded_ids(tree, keys))
            for line, kind, message in found:
                yield Finding(kind, f"line {line} of {file}", message)


def _unrepeatable(tree: ast.Module, values: Mapping[str, Any]) -> Iterator[tuple[int, str, str]]:
    imported = _imported(tree, values)
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute | ast.Name) and (name := _dotted(node, imported)):
            if _CLOCK.fullmatch(name):
                yield node.lineno, "clock", f"{name} reads the real clock. Use call.now."
            elif _RANDOM.fullmatch(name):
                yield node.lineno, "randomness", f"{name} is not repeatable. Use store.uuid() or store.token()."
        elif isinstance(node, ast.Call):
            name = _dotted(node.func, imported) or ""
            given = [*node.args, *(each for each in node.keywords if each.arg == "timeval")]
            if len(given) <= _CLOCK_BY_DEFAULT.get(name, -1):
                yield node.lineno, "clock", f"{name} reads the real clock, unless it is given a time. Use call.now."
            elif name == "random.Random" and not given:
                yield node.lineno, "randomness", "random.Random() has no seed. Give it store.token()."
            elif isinstance(node.func, ast.Name) and node.func.id == "hash":
                yield node.lineno, "randomness", "hash() differs from one process to the next. Use hashlib."


def _shared(tree: ast.Module, values: Mapping[str, Any]) -> Iterator[tuple[int, str, str]]:
    """This also finds what no recorded call runs. A function that takes a call or a store is run for episodes."""
    found = {node.lineno: node.names[0] for node in ast.walk(tree) if isinstance(node, ast.Global)}
    for function in _handlers(tree):
        nodes = list(ast.walk(function))
        own = {each.id for each in nodes if isinstance(each, ast.Name) and not isinstance(each.ctx, ast.Load)}
        own |= {each.arg for each in nodes if isinstance(each, ast.arg)}
        for node in nodes:
            if (holder := _changed(node, values)) and holder.id in values and holder.id not in own:
                found[holder.lineno] = holder.id
    for line, name in found.items():
        yield line, "module-state", f"`{name}` is shared by all episodes, and is changed here. Use the store."


def _handlers(node: ast.AST) -> Iterator[ast.AST]:
    if isinstance(node, ast.FunctionDef | ast.Lambda) and {"call", "store"} & {each.arg for each in node.args.args}:
        yield node
    else:
        for child in ast.iter_child_nodes(node):
            yield from _handlers(child)


def _changed(node: ast.AST, values: Mapping[str, Any]) -> ast.Name | None:
    """The variable whose value this changes, if it is the module's."""
    match node:
        case ast.Name(name) if isinstance(values.get(name), Iterator | random.Random):
            return node
        case ast.Call(ast.Attribute(ast.Name(name) as holder, method)) if _CHANGES.fullmatch(method):
            return holder if isinstance(values.get(name), MutableMapping | MutableSequence | MutableSet) else None
        case ast.Attribute(ctx=ast.Store() | ast.Del()) | ast.Subscript(ctx=ast.Store() | ast.Del()):
            while isinstance(node, ast.Attribute | ast.Subscript):
                node = node.value
            return node if isinstance(node, ast.Name) else None
    return None


def _imported(tree: ast.Module, values: Mapping[str, Any]) -> dict[str, str]:
    """Each name's full one. Its value shows that also after `import *`, or by way of another module."""
    names = {name: each.__name__ for name, each in values.items() if inspect.ismodule(each)}
    for name, each in values.items():
        if inspect.isclass(each) or inspect.isroutine(each):
            names[name] = f"{getattr(each, '__module__', '')}.{getattr(each, '__name__', '')}"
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
