"""Reading a bundle as a test sees it, and following its Dockerfile on a machine that has no Docker."""

import json
import shutil
import subprocess
from pathlib import Path


def tree(folder):
    """Every file's content, by its path from `folder`."""
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def follow_dockerfile(context, workdir, env, *, run=True):
    """Do each step, with `workdir` for the image's WORKDIR. Gives the CMD, and what ENV sets.

    A step that this does not know is an error, so the Dockerfile cannot change untested.
    """
    settings, start = {}, None
    for line in Path(context, "Dockerfile").read_text().splitlines():
        step, _, rest = line.partition(" ")
        if step == "COPY":
            source, target = rest.split()
            shutil.copytree(Path(context, source), Path(workdir, target), dirs_exist_ok=True)
        elif step == "RUN":
            if run:
                subprocess.run(["sh", "-c", rest], cwd=workdir, env=env | settings, check=True, timeout=900)
        elif step == "ENV":
            settings |= dict(pair.split("=") for pair in rest.split())
        elif step == "CMD":
            start = json.loads(rest)
        else:
            assert step in ("FROM", "WORKDIR", "EXPOSE"), line
    return start, settings
