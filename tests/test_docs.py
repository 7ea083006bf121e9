"""The manual: its examples run, its commands parse, its links lead somewhere, and its lists are whole."""

import ast
import contextlib
import fnmatch
import functools
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
import typing
from typing import NamedTuple

import msgspec
import pytest
from support.cli import PATIENCE_SECONDS, run_cli, serving
from support.har import call, label_calls, write_har
from support.paths import ROOT

import soundstage
from soundstage._cli.main import COMMANDS, _parsers, main
from soundstage._rules import interpreter, model, paging, reasons, transforms  # noqa: F401  (the interpreter registers operators)
from soundstage._rules.syntax import OPERATORS

MANUAL = sorted((ROOT / "docs").glob("*.md"))
PAGES = {page.stem: page for page in (*sorted(ROOT.glob("*.md")), *MANUAL)}
PAGES |= {folder: ROOT / folder / "README.md" for folder in ("corpus", "environments")}
EXAMPLE = "src/soundstage/_serve/example/recording.har.gz"
DEFAULT_ADDRESS = "127.0.0.1:18765"
# These install, run this suite, or need a live application.
NOT_RUN = re.compile(r"make |pip |python3 -m venv |\. \.venv/|\./reset|soundstage (record|verify) |.* --live ")
# Where a page means a capture of the reader's own, a small one stands in, since it is learned in a moment.
OWN_CAPTURES = ("app.har", "shop.har", "recording.har")
OWN_PROBES = ("probe.har", "probe-2.har")
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)
TOP = ""


class Block(NamedTuple):
    section: str
    language: str
    text: str


def text_of(page):
    return PAGES[page].read_text("utf-8")


def blocks(page, *sections):
    """A page's fenced blocks, or those under some of its `##` headings. `TOP` is what precedes the first."""
    parts = [TOP, *re.split(r"^## (.*)$", text_of(page), flags=re.M)]
    found = [
        Block(heading, *block)
        for heading, text in zip(parts[::2], parts[1::2], strict=True)
        for block in FENCE.findall(text)
        if heading in sections or not sections
    ]
    assert set(sections) <= {block.section for block in found}, f"{page} lacks an example under one of {sections}"
    return found


def commands_in(block):
    """Each command line, with the output that the page shows for it."""
    text = block.text.replace("\\\n", " ")
    if block.language == "console":
        return [each.partition("\n")[::2] for each in re.split(r"^\$ ", text, flags=re.M)[1:]]
    lines = text.splitlines() if block.language == "sh" else []
    return [(line, "") for line in lines if line.strip() and not line.startswith("#")]


def assert_shows(printed, shown):
    """`...` stands for any text, and white space does not count."""
    rest = " ".join(printed.split())
    for part in shown.split("..."):
        part = " ".join(part.split())
        assert part in rest, f"The page shows\n{part}\nbut the command printed\n{printed}"
        rest = rest.partition(part)[2] if part else rest


class Reader:
    """Follows examples in an empty folder. A server stays up, on a free port, until the next one starts."""

    def __init__(self, folder, servers, capsys):
        self.folder, self.server, self._servers, self._capsys = folder, None, servers, capsys
        self._variables, self._names = [], {}

    def follow(self, page, *sections):
        for block in blocks(page, *sections):
            if block.language == "python":
                exec(compile(block.text, f"{page}.md, {block.section}", "exec"), self._names)
            for line, shown in commands_in(block):
                if not NOT_RUN.match(line):
                    printed = self._serve(line) if line.startswith("soundstage serve ") else self._run(line)
                    assert_shows(printed, self.here(shown))

    def here(self, text):
        return text.replace(DEFAULT_ADDRESS, f"127.0.0.1:{self.server.port}") if self.server else text

    def _serve(self, line):
        self._servers.close()
        words = shlex.split(line.removesuffix("&"), comments=True)[2:]
        self.server = self._servers.enter_context(serving(*words))
        # The addresses are printed by the time that a call is answered.
        self._run(f"curl http://{DEFAULT_ADDRESS}/.well-known/agent-env.json")
        return self.server.output()

    def _run(self, line):
        if re.fullmatch(r"\w+=\S+", line):
            self._variables.append(line)
            return ""
        words = shlex.split(line, comments=True)
        if words[0] == "soundstage" and ">" not in words:  # In this process, which saves its start.
            status, printed = main(words[1:]), self._capsys.readouterr()
            assert status == 0, f"{line}\n{printed.out}\n{printed.err}"
            return printed.out
        script = self.here("\n".join([*self._variables, line]))
        hosts = set(re.findall(r"https?://([^/\s]+)", script))
        assert hosts <= {self.server and f"127.0.0.1:{self.server.port}"}, f"Only our server may be called: {line}"
        functions = 'python=$1; soundstage() { "$python" -m soundstage "$@"; }; curl() { command curl -q -sS "$@"; }'
        done = subprocess.run(
            ["bash", "-euc", f"{functions}\n{script}", "bash", sys.executable],
            env=os.environ | {"no_proxy": "*"},
            capture_output=True,
            encoding="utf-8",
            timeout=PATIENCE_SECONDS,
        )
        assert done.returncode == 0, f"{line}\n{done.stdout}\n{done.stderr}"
        return done.stdout


@pytest.fixture
def reader(tmp_path, monkeypatch, capsys):
    for program in ("bash", "curl"):
        if shutil.which(program) is None:
            pytest.skip(f"The examples need {program}")
    if b"--json" not in subprocess.run(["curl", "--help", "all"], capture_output=True).stdout:
        pytest.skip("The examples need curl 7.82 or later")
    (tmp_path / EXAMPLE).parent.mkdir(parents=True)
    shutil.copy(ROOT / EXAMPLE, tmp_path / EXAMPLE)
    for name in OWN_CAPTURES:
        write_har(tmp_path / name, label_calls())
    for name in OWN_PROBES:
        write_har(tmp_path / name, [*label_calls(), call("GET", "/api/users", [])])
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "200")
    with contextlib.ExitStack() as servers:
        yield Reader(tmp_path, servers, capsys)


@pytest.mark.parametrize("page", ["README", "guide"])
def test_what_the_first_pages_write_into_a_clone_is_ignored_by_git(page):
    written = set(re.findall(r"^(?:\$ )?soundstage .*?(?:-o|--name|build \S+) (\w[^\s/]*)", text_of(page), re.M))
    patterns = [line.strip("/") for line in (ROOT / ".gitignore").read_text().splitlines()]
    assert written
    assert [name for name in written if not any(fnmatch.fnmatch(name, each) for each in patterns)] == []


def test_the_demo_prints_what_the_readme_shows():
    (shown,) = [block.text for block in blocks("README") if block.language == "text"]
    assert_shows(run_cli("demo").stdout, shown)


def test_the_quick_start_and_the_pages_that_use_its_bundle(reader):
    reader.follow("guide", "Quick start")
    (setting,) = [block.text for block in blocks("guide") if block.language == "json"]
    assert_shows(reader.server.output(), reader.here(setting))
    reader.follow("serving")
    reader.follow("training", "Your own loop")


# Each page, and the sections of it that need only a capture. No section means all.
OFFLINE = [
    ("README", ()),
    ("guide", ("Your own application",)),
    ("bundles", (TOP,)),
    ("bundles", ("The same bytes, whole or not at all",)),
    ("fidelity", ("Compare",)),
    ("sharing", ()),
]


@pytest.mark.parametrize(("page", "sections"), OFFLINE)
def test_examples_that_need_only_a_capture(reader, page, sections):
    reader.follow(page, *sections)


def test_generated_and_written_tasks(reader):
    own = next(block.text for block in blocks("tasks", "Your own tasks") if block.language == "json")
    (reader.folder / "mine.jsonl").write_text(own, "utf-8")
    reader.follow("tasks", TOP, "Your own tasks")


def test_the_inspector(reader):
    calls = [label_calls()[0], call("DELETE", "/api/labels/2", status=204, headers={"Authorization": "Bearer x"})]
    write_har(reader.folder / "shop.har", calls)
    reader.follow("inspector", TOP)


def test_the_override(reader):
    (source,) = [block.text for block in blocks("refining", "Overrides") if block.language == "python"]
    (reader.folder / "mine.py").write_text(source, "utf-8")
    soundstage.build(reader.folder / "shop.har", reader.folder / "shop")
    reader.follow("refining", "Overrides")
    assert soundstage.load("shop", overrides="mine.py").episode().request("DELETE", "/api/labels/1").status == 409


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_an_agents_command_line_reaches_it_whole_with_the_prompt(reader, monkeypatch, agent):
    lines = [line for block in blocks("refining", "Rounds") for line, _ in commands_in(block)]
    (words,) = [shlex.split(line) for line in lines if f"'{agent} " in line]
    (reader.folder / agent).write_text('#!/bin/sh\necho "$@" > arguments; cat > prompt\n')
    (reader.folder / agent).chmod(0o755)
    monkeypatch.setenv("PATH", f"{reader.folder}{os.pathsep}{os.environ['PATH']}")
    soundstage.build(reader.folder / "app.har", reader.folder / "app")
    assert main(words[1:]) == 1  # This agent writes nothing, so the target is not met.
    assert (reader.folder / "app/arguments").read_text().split() == [*map(os.path.expanduser, words[-1].split()[1:])]
    assert "AGENTS.md" in (reader.folder / "app/prompt").read_text()


def test_the_worked_edit_of_a_model(reader):
    guard, answer = (block.text for block in blocks("model", "A worked edit") if block.language == "json")
    soundstage.build(reader.folder / "shop.har", reader.folder / "shop")
    (file,) = reader.folder.glob("shop/envs/*/model.json")
    edited = json.loads(file.read_bytes())
    (guards,) = [each["guards"] for each in edited["operations"] if each["name"] == "post_labels"]
    guards[guards.index(json.loads(guard))] |= json.loads(f"{{{answer}}}")
    file.write_text(json.dumps(edited))
    reader.follow("model", "A worked edit")


@pytest.mark.parametrize("page", PAGES)
def test_python_examples_parse(page):
    for block in blocks(page):
        if block.language == "python":
            ast.parse(block.text)


@functools.cache
def parser_of(name):
    return _parsers(name)[1]


@pytest.mark.parametrize("page", PAGES)
def test_commands_parse(page):
    lines = [line for block in blocks(page) for line, _ in commands_in(block)]
    for line in lines:
        words = shlex.split(re.split(r" [>|&]", line)[0], comments=True)
        if "soundstage" in words:
            name, *arguments = words[words.index("soundstage") + 1 :]
            assert parser_of(name), line
            parser_of(name).parse_intermixed_args(arguments)
    # In a sentence a command may leave out its arguments, so only its name and flags are checked.
    for name, rest in re.findall(r"`soundstage ([a-z][\w-]*)([^`]*)`", FENCE.sub("", text_of(page))):
        assert parser_of(name), name
        assert set(re.findall(r"(?<=\s)--?[a-z][\w-]*", rest)) <= parser_of(name)._option_string_actions.keys(), rest


def anchors_in(path):
    headings = re.findall(r"^#+ (.*)$", FENCE.sub("", path.read_text("utf-8")), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_in(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCE.sub("", text_of(page)))
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", prose) if "://" not in link]


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for link in links_in(page):
        name, _, anchor = link.partition("#")
        target = PAGES[page].parent / name if name else PAGES[page]
        assert target.exists(), link
        assert not anchor or anchor in anchors_in(target), link


def test_the_readme_leads_to_every_page():
    assert {f"docs/{page.name}" for page in MANUAL} <= set(links_in("README"))


def quoted_in(page):
    return set(re.findall(r"`([^`\n]+)`", FENCE.sub("", text_of(page))))


def test_the_model_page_names_all_of_the_language():
    structs = [each for each in vars(model).values() if isinstance(each, type) and issubclass(each, msgspec.Struct)]
    fields = [field for struct in structs for field in msgspec.structs.fields(struct)]
    words = {field.name for field in fields} | {*transforms.TRANSFORMS, *paging.FACTS, *typing.get_args(reasons.Reason)}
    words |= {
        word for field in fields if typing.get_origin(field.type) is typing.Literal for word in field.type.__args__
    }
    assert words - quoted_in("model") == set()
    expressions = text_of("model").partition("## Expressions")[2]
    assert set(re.findall(r'`\["([\w-]+)"', expressions)) == set(OPERATORS)


def test_the_reference_names_every_command_and_public_name():
    assert {*COMMANDS, *soundstage.__all__} - quoted_in("reference") == set()


def test_the_reference_names_every_stored_format():
    source = "".join(path.read_text("utf-8") for path in (ROOT / "src").rglob("*.py"))
    formats = set(re.findall(r'(?i)format\b.{0,30}"(soundstage-[a-z]+)"', source))
    assert "soundstage-model" in formats
    assert formats - quoted_in("reference") == set()


def test_the_architecture_page_has_the_layers_in_order():
    contract, *_ = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["importlinter"]["contracts"]
    table = text_of("architecture").partition("## Layers")[2].partition("## ")[0]
    first_cells = "".join(re.findall(r"^\| ([^|]*)", table, re.M))
    assert re.findall(r"`(\w+)`", first_cells) == contract["layers"]
