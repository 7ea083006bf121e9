"""Separate virtual environments, for packages that cannot share ours or must not be mistaken for a dependency.

    python = environment("mcp1")                                  # from tests/envs/mcp1.txt
    python = environment("harbor", python=(3, 12), project=True)  # a newer Python, with this checkout installed
    subprocess.run([python, script]); subprocess.run([python.parent / "harbor", "--help"])

Each is kept under .envs/ and made again only when its inputs change. Mark such tests `@pytest.mark.slow`.
"""

import fcntl
import functools
import hashlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

from support.paths import ROOT

CACHE = ROOT / ".envs"


def environment(name, *, python=None, project=False, editable=()):
    """The interpreter of the environment that tests/envs/NAME.txt describes.

    `python` is the oldest version that will do, such as (3, 12); the test is skipped if the machine has none.
    `project` installs this checkout, editable, with its dependencies. `editable` names more folders to install so.
    """
    requirements = ROOT / "tests" / "envs" / f"{name}.txt"
    base = find_python(python) if python else Path(sys.executable)
    folders = [*([ROOT] if project else []), *editable]
    inputs = [requirements, *(folder / "pyproject.toml" for folder in folders)]
    key = hashlib.sha256(repr([base.resolve(), folders, *(path.read_bytes() for path in inputs)]).encode()).hexdigest()
    # One list of requirements may be wanted both with and without the project, at the same time.
    folder = CACHE / "+".join([name, *("project" if each == ROOT else each.name for each in folders)])
    CACHE.mkdir(exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        stamp = folder / "inputs.sha256"
        if not stamp.exists() or stamp.read_text() != key:
            shutil.rmtree(folder, ignore_errors=True)
            editables = [f"--editable={each}" for each in folders]
            new_environment(folder, "--requirements", requirements, *editables, base=base)
            stamp.write_text(key)
    return folder / "bin" / "python"


def new_environment(folder, *install, base=sys.executable):
    """Make an uncached environment in `folder`, pass `install` to `uv pip install`, and give its interpreter."""
    python = folder / "bin" / "python"
    uv("venv", "--python", base, folder)
    if install:
        uv("pip", "install", "--python", python, *install)
    return python


def uv(*arguments):
    done = subprocess.run([find_uv_bin(), "--quiet", *arguments], capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr


def find_python(oldest):
    """The oldest CPython of version `oldest` or later on PATH, under pyenv or under uv. Skips the test if none is."""
    if sys.version_info[:2] >= oldest:
        return Path(sys.executable)
    for version, path in sorted(_named_pythons()):
        if version >= oldest and _runs(path):
            return path
    pytest.skip(f"needs Python {oldest[0]}.{oldest[1]} or later, and none is on PATH, under pyenv or under uv")


def _named_pythons():
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv")) / "versions"
    managed = Path(os.environ.get("UV_PYTHON_INSTALL_DIR", Path.home() / ".local/share/uv/python"))
    for folder in [*map(Path, os.get_exec_path()), *pyenv.glob("*/bin"), *managed.glob("cpython-*/bin")]:
        for path in folder.glob("python3.*"):
            if match := re.fullmatch(r"python3\.(\d+)", path.name):
                yield (3, int(match[1])), path


@functools.cache
def _runs(path):
    # pyenv puts a shim on PATH for every version, and most of them refuse to run.
    return subprocess.run([path, "-c", ""], capture_output=True).returncode == 0
