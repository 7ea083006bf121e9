"""Making a bundle ready for an author: an app to start from, and the brief."""

from __future__ import annotations

from collections.abc import Sequence
from importlib import resources
from pathlib import Path

from soundstage._bundle import apps, layout, trust, upgrading
from soundstage._files import write_whole
from soundstage._pages.gaps import has_pages
from soundstage.errors import SoundstageError

BRIEF = "AGENTS.md"

_MARK = "<!-- Written by `soundstage refine`, which replaces it. -->"
_FIRST_MODULE = '''\
"""The application's behaviour. AGENTS.md, at the top of the bundle, has the method and the API."""

from soundstage import App

# With draft=True, what the learner found answers whatever no handler here does.
app = App(draft=True)
'''


def root_of(folder: Path) -> Path:
    """The bundle around an environment's folder, or that folder if it stands alone."""
    folder = folder.absolute()
    return folder.parents[1] if folder.parent.name == layout.ENVS else folder


def ensure_app(folder: Path, *, trust_code: bool) -> bool:
    """Whether it was created now. Consent that is given here is remembered, since the author's commands need it."""
    own = folder / layout.APP
    is_new = not (own.exists() and any(own.iterdir()))
    if not is_new and not apps.files_of(folder):
        raise SoundstageError(f"{own} holds files, but no Python.", "Move them away, or add the app's main.py.")
    if not is_new:
        trust.require_trust(folder, trust_code=trust_code)
    upgrading.admit_app(folder)
    if is_new:
        own.mkdir(exist_ok=True)
        write_whole(own / "main.py", _FIRST_MODULE.encode())
    if not trust.is_trusted(folder):
        trust.grant(folder)
    return is_new


def require_own_brief(folder: Path, *, force: bool) -> None:
    path = root_of(folder) / BRIEF
    if path.exists() and not force and _MARK.encode() not in path.read_bytes():
        raise SoundstageError(f"{path} is not a brief that Soundstage wrote.", "Move it, or replace it with --force.")


def write_brief(folder: Path, *, live: str, notes: Sequence[str]) -> Path:
    """`live` is "none", "reads", "disposable" or "reset". `notes` are about this bundle, and hold no recorded text."""
    root = root_of(folder)
    method = _page("method-offline.md" if live == "none" else "method-live.md")
    facts = "\n".join(f"- {each}" for each in [_LIVE[live], *notes])
    brief = _page("brief.md").replace("{method}", method.strip()).replace("{facts}", facts)
    brief = brief.replace("{app}", (folder.absolute() / layout.APP).relative_to(root).as_posix())
    interface = [_page("pages.md")] if has_pages(folder) else []
    pages = [_MARK, brief, _page("apps.md"), *interface, _page("families.md")]
    write_whole(root / BRIEF, ("\n\n".join(each.strip() for each in pages) + "\n").encode())
    return root / BRIEF


def _page(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text("utf-8")


_LIVE = {
    "none": "There is no live instance: the recording is all that you have.",
    "reads": "A live instance is connected, for reads only. What writes do must come from the recording.",
    "disposable": "A live instance is connected. It may be written to, but never reset: all that you send stays.",
    "reset": "A live instance is connected. It may be written to, and reset; a reset can take half a minute.",
}
