"""A recorded help desk, and bundles of it that hold an app."""

import functools
import shutil
import tempfile
import textwrap
from pathlib import Path

import soundstage
from support.har import call, write_har

QUEUES = [{"id": 1, "name": "Billing"}, {"id": 2, "name": "Hardware"}]
TICKETS = [
    {"id": 1, "title": "Refund is late", "queue": 1, "body": "Since May.", "status": "open"},
    {"id": 2, "title": "Printer jams", "queue": 2, "body": "Tray two.", "status": "open"},
    {"id": 3, "title": "Wrong invoice", "queue": 1, "body": "Never opened.", "status": "open"},
]
HEAD = "from soundstage import UNKNOWN, App, Fail, Refuse\n"


def desk_calls():
    listed = [{name: each[name] for name in ("id", "title", "queue")} for each in reversed(TICKETS)]
    made = {"id": 4, "title": "No sound", "queue": 2, "body": "", "status": "open"}
    return [
        call("GET", "/api/queues", {"count": 2, "results": QUEUES}),
        call("GET", "/api/tickets", {"count": 3, "results": listed}),
        call("GET", "/api/tickets?queue=2&limit=5", {"count": 1, "results": listed[1:2]}),
        *(call("GET", f"/api/tickets/{each['id']}", each) for each in TICKETS[:2]),
        call("POST", "/api/tickets", made, sent={"title": "No sound", "queue": 2}, status=201),
        call("GET", "/api/tickets/4", made),
        call("GET", "/api/tickets/9", {"detail": "Not found."}, status=404),
    ]


@functools.cache
def _built():
    folder = tempfile.TemporaryDirectory()
    soundstage.build(write_har(Path(folder.name, "desk.har"), desk_calls()), Path(folder.name, "desk"), name="desk")
    return folder


def desk_draft(folder):
    return shutil.copytree(Path(_built().name, "desk"), folder / "desk")


def desk_bundle(folder, source, **modules):
    """`source` is main.py after its imports. In the name of another file, __ stands for a dot."""
    bundle = desk_draft(folder)
    (bundle / "envs/desk/app").mkdir()
    for name, text in {"main__py": HEAD + textwrap.dedent(source), **modules}.items():
        (bundle / "envs/desk/app" / name.replace("__", ".")).write_text(textwrap.dedent(text), "utf-8")
    return bundle


def desk_stage(folder, source, **modules):
    return soundstage.load(desk_bundle(folder, source, **modules), trust_code=True)


def manual_examples():
    """The Python blocks of the page on writing an app, as one module."""
    page = (Path(soundstage.__file__).parent / "_refine/apps.md").read_text("utf-8")
    return "\n".join(block.partition("```")[0] for block in page.split("```python\n")[1:])
