"""The bytes of every file in a bundle, from its parts and nothing else: no clock, no path of this machine.

Only two things are filled into the Dockerfile, the TOML and the README: a portable name and the package's file name,
each checked against a pattern. Recorded text reaches generated code once, in the verifier, as a string literal.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources
from typing import Any

from soundstage._bundle import layout, names, verified
from soundstage._bundle.package import Package
from soundstage._pages import archive

# AgentEnv's server provider expects this port and passes no MCP_PORT; its gateway provider passes one.
# It sends no control token, and scores from the bundle's own files. So without a token, the server holds no tasks.
_DOCKERFILE = """\
FROM python:3.13-slim
WORKDIR /srv/environment
COPY package/ package/
RUN python3 -m pip install --no-cache-dir package/{package}
COPY . .
ENV ENVIRONMENT_NAME={name} MCP_HOST=0.0.0.0 MCP_PORT=18765
EXPOSE 18765
CMD ["sh", "-c", "exec python3 -m soundstage serve . --trust-code $([ -n \\"$SOUNDSTAGE_CONTROL_TOKEN\\" ] || echo --no-tasks) --name \\"$ENVIRONMENT_NAME\\" --host \\"$MCP_HOST\\" --port \\"$MCP_PORT\\""]
"""  # noqa: E501

_ENV_TOML = """\
environment_name = "{name}"
env_provider_type = "server"
"""

_README = """\
# {name}

An offline, stateful stand-in for an application's API, which Soundstage built from a recording.
It answers on the application's own paths and over MCP, and refuses with status 501 what the recording cannot tell.

{fidelity}

Run it from this folder, with Python 3.11 or later:

    python3 -m pip install envs/{name}/package/{package}
    soundstage serve .

Or in Docker:

    docker build -t {image} envs/{name}
    docker run --rm -p 127.0.0.1:18765:18765 {image}

Or with AgentEnv:

    agent-env run . --task smoke

`soundstage refine .` prepares it for a coding agent, who writes the behaviour as Python in `envs/{name}/app/`. If that
folder is there, read it before you add `--trust-code`, which runs it. Docker and AgentEnv run it without asking.

The `evidence` files hold the recording, with a dummy for each credential that was found, unless the bundle was built
with `--no-scrub`. The application's data is all there. Check before you share it.
"""

# Git on Windows would otherwise rewrite line ends, and so break the hashes in the index.
_GITATTRIBUTES = b"* -text\n"
_NO_READ = 'json.loads("null")'


@dataclass(frozen=True, slots=True)
class Parts:
    name: str
    model: bytes
    manifest: bytes
    recordings: Sequence[bytes]
    package: Package
    # The `tool` and `status` of a read that the smoke task can make with no arguments.
    smoke_read: dict[str, Any] | None
    # The archive of pages and assets. It is not sealed, since a survey adds to it.
    pages: bytes | None = None


def bundle_files(parts: Parts) -> dict[str, bytes]:
    """Each file's content, by its path from the bundle's root."""
    name = names.checked(parts.name)
    words = {"name": name, "image": name.lower(), "package": parts.package.file_name}
    recordings = {layout.recording_name(index): content for index, content in enumerate(parts.recordings)}
    sealed = recordings | {
        layout.LEARNED: parts.model,
        layout.MANIFEST: parts.manifest,
        f"{layout.PACKAGE}/{parts.package.file_name}": parts.package.content,
    }
    environment = sealed | {
        layout.INDEX: _index(name, list(recordings), sealed),
        layout.MODEL: parts.model,
        **({archive.FILE_NAME: parts.pages} if parts.pages else {}),
        "Dockerfile": _DOCKERFILE.format(**words).encode(),
        "env.toml": _ENV_TOML.format(**words).encode(),
    }
    return {
        ".gitattributes": _GITATTRIBUTES,
        "README.md": _README.format(**words, fidelity=verified.NEVER).encode(),
        "tasks/smoke.json": _smoke_task(name),
        f"artifacts/check_{name}/verify.py": _verifier(parts.smoke_read),
        **{f"{layout.ENVS}/{name}/{path}": content for path, content in environment.items()},
    }


def _index(name: str, recordings: list[str], sealed: dict[str, bytes]) -> bytes:
    seals = {path: {"bytes": len(each), "sha256": hashlib.sha256(each).hexdigest()} for path, each in sealed.items()}
    head = {"format": layout.FORMAT, "version": layout.FORMAT_VERSION, "name": name}
    return _readable(head | {"recordings": recordings, "sealed": seals})


def _smoke_task(name: str) -> bytes:
    deploy = {"id": "deploy", "type": "deploy_env", "env_id": name}
    verify = {"id": "verify", "type": "env_outcome_verifier", "env_id": name}
    return _readable([deploy, verify | {"file_artifact_id": f"check_{name}", "verifier_id": "smoke"}])


def _verifier(read: dict[str, Any] | None) -> bytes:
    source = resources.files(__package__).joinpath("smoke.py").read_text("utf-8")
    return source.replace(_NO_READ, f"json.loads({json.dumps(read)!a})").encode()


def _readable(value: Any) -> bytes:
    return json.dumps(value, indent=2).encode() + b"\n"
