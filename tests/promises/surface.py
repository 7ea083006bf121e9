"""The public surface, one promise a line. Run it, after adding to the surface, to write surface.txt anew."""

import ast
import dataclasses
import inspect
import re
from pathlib import Path

import soundstage
from soundstage import _limits, adapters
from soundstage._analysis import tools as analysis_tools
from soundstage._cli import main
from soundstage._serve import control
from soundstage._tasks.task import CheckResult, Step

PACKAGE = Path(soundstage.__file__).parent
# The server's way in, whose argument is private.
NOT_PROMISED = {"Episode.send"}


def surface():
    return sorted({*_python(), *_adapters(), *_commands(), *_routes(), *_analysis_tools(), *_settings()})


def _python():
    exported = [getattr(module, name) for module in (soundstage, adapters) for name in module.__all__]
    yield from (f"python {name}" for name in soundstage.__all__)
    for each in (*exported, Step, CheckResult):
        if inspect.isclass(each):
            yield from _members(each)
        elif inspect.isfunction(each):
            yield from _arguments(each.__name__, each)


def _members(cls):
    fields = [field.name for field in dataclasses.fields(cls)] if dataclasses.is_dataclass(cls) else []
    assigned = re.findall(r"^ +self\.(\w+)(?::.*)? = ", inspect.getsource(cls), re.M)
    for name in (*vars(cls), *fields, *assigned):
        spelled, member = f"{cls.__name__}.{name}", vars(cls).get(name)
        if not name.startswith("_") and spelled not in NOT_PROMISED:
            yield from _arguments(spelled, member) if inspect.isfunction(member) else [f"python {spelled}"]


def _arguments(name, function):
    yield f"python {name}()"
    own = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    for place, each in enumerate(own):
        at = f" at {place}" if each.kind <= each.POSITIONAL_OR_KEYWORD else ""
        optional = " optional" if each.default is not each.empty else ""
        yield f"python {name}({'**' if each.kind is each.VAR_KEYWORD else each.name}){at}{optional}"


def _adapters():
    """Read, and not imported, since each needs its own framework."""
    for path in (PACKAGE / "adapters").glob("*.py"):
        body = ast.parse(path.read_text("utf-8")).body
        lists = (
            node.value for node in body if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "__all__"
        )
        names = next(map(ast.literal_eval, lists), [])
        module = "adapters" if path.stem == "__init__" else f"adapters.{path.stem}"
        if not module.startswith("adapters._"):
            yield from (f"python {module}.{name}" for name in names)
            yield from _defined(module, [node for node in body if getattr(node, "name", None) in names])


def _defined(holder, nodes):
    for node in nodes:
        if isinstance(node, ast.ClassDef):
            yield from _defined(f"{holder}.{node.name}", node.body)
        elif isinstance(node, ast.FunctionDef) and (node.name == "__init__" or not node.name.startswith("_")):
            names = [each.arg for each in (*node.args.args, *node.args.kwonlyargs) if each.arg != "self"]
            yield from (f"python {holder}.{node.name}({name})" for name in ["", *names])


def _commands():
    for name, command in main.COMMANDS.items():
        yield from (f"command {each}" for each in (name, *command.aliases))
        actions = main._parsers(name)[1]._actions
        yield from (f"command {name} {flag}" for each in actions for flag in each.option_strings if each.dest != "help")


def _routes():
    yield from (f"route {method} /_soundstage/{name}" for name, method in control._SERVER_ROUTES.items())
    for name, methods in control._ACTIONS.items():
        yield from (f"route {method} /_soundstage/{name}" for method in methods)
    yield from (f"route POST /_soundstage/episodes {member}" for member in control._START_MEMBERS)


def _analysis_tools():
    for tool in analysis_tools.listing(with_browser=True):
        yield from (f"mcp {tool['name']}({name})" for name in ["", *tool["inputSchema"].get("properties", ())])


def _settings():
    return (f"setting {_limits.setting(name)}" for name in _limits.DEFAULTS)


if __name__ == "__main__":
    Path(__file__).with_suffix(".txt").write_text("\n".join(surface()) + "\n")
