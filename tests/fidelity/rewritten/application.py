"""A corpus application, rewritten and scored."""

import base64
import json
import random
import tempfile
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from fidelity.rewritten.rewrites import REWRITES, api_calls
from support import corpus

import soundstage

RUNS = ("train", "probe-a", "probe-b")


def rewrite(documents, rewrites, seed):
    """Edit HAR documents in place, all in the same way."""
    entries = [entry for document in documents for entry in document["log"]["entries"]]
    for content in (entry["response"]["content"] for entry in api_calls(entries)):
        if content.pop("encoding", None) == "base64":
            content["text"] = base64.b64decode(content["text"]).decode()
    for name in rewrites:
        REWRITES[name](entries, random.Random(f"{name} {seed}"))
    for entry in entries:
        _drop_stale_copies(entry["request"], entry["response"])
    for content in (entry["response"]["content"] for entry in api_calls(entries)):
        content["size"] = len((content.get("text") or "").encode())


def write(name, rewrites, seed, folder):
    documents = [corpus.har(name, run) for run in RUNS]
    rewrite(documents, rewrites, seed)
    folder.mkdir(parents=True, exist_ok=True)
    for run, document in zip(RUNS, documents, strict=True):
        (folder / f"{run}.har").write_text(json.dumps(document))
    (folder / "about.json").write_text(json.dumps(corpus.about(name)))


def compare(name, rewrites, seed):
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        write(name, rewrites, seed, folder)
        probes = {"probe": folder / "probe-a.har", "again": folder / "probe-b.har", "tasks": folder / "about.json"}
        return soundstage.compare(folder / "train.har", **probes)


def _drop_stale_copies(request, response):
    """HAR says some things twice."""
    pairs = parse_qsl(urlsplit(request["url"]).query, keep_blank_values=True)
    request["queryString"] = [{"name": name, "value": value} for name, value in pairs]
    if (request.get("postData") or {}).get("text"):
        request["postData"].pop("params", None)
    for message in (request, response):
        message["headers"] = [header for header in message["headers"] if header["name"].lower() != "content-length"]
        message["bodySize"] = -1
