"""`soundstage mcp`: the analysis tools for an agent, on stdio or over HTTP."""

from __future__ import annotations

import argparse
import json

from soundstage._analysis.folders import Folders
from soundstage._analysis.server import Analysis
from soundstage._analysis.transports import Dispatcher, http_app, serve_stdio
from soundstage._cli import output
from soundstage._serve.guard import is_loopback
from soundstage.errors import SoundstageError

_HOST = "127.0.0.1"
_PORT = 18766  # Beside that of `serve`, so that both can run.


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--folder", action="append", default=[], metavar="DIR", help="read and write only below DIR; repeatable")
    add = parser.add_argument_group("over HTTP, instead of stdio").add_argument
    add("--http", action="store_true", help="serve at /mcp; needs --folder")
    add("--host", help=f"the address to listen on (default: {_HOST})")
    add("--port", type=int, help=f"0 picks a free one (default: {_PORT})")
    add("--allow-browser", action="store_true", help="offer browser scenarios, which can start any program")


def run(arguments: argparse.Namespace) -> int:
    folders = Folders(arguments.folder)
    if arguments.http:
        return _serve_http(arguments, folders)
    if arguments.host is not None or arguments.port is not None:
        raise SoundstageError("--host and --port mean nothing on stdio.", "Add --http, or leave them out.")
    # A browser goes where it likes, so it would undo any confinement.
    serve_stdio(Analysis(folders, with_browser=arguments.allow_browser or not folders.roots))
    return 0


def _serve_http(arguments: argparse.Namespace, folders: Folders) -> int:
    from soundstage._serve import running

    if not folders.roots:
        raise SoundstageError(
            "Over HTTP, the tools read and write only below the folders named at start, and none was.",
            "Add --folder DIR.",
        )
    host, port = arguments.host or _HOST, _PORT if arguments.port is None else arguments.port
    analysis = Analysis(folders, with_browser=arguments.allow_browser)
    with running.bind(host, port) as listener, Dispatcher(analysis) as dispatcher:
        server = running.Server(http_app(dispatcher, host))
        with server.capture_signals():
            _announce(f"{running.start_listening(listener)}/mcp", host, folders, arguments.json)
            server.run([listener])
        dispatcher.cancel_all()
    stopped_by = server.stopped_by
    if arguments.json:
        output.print_json({"status": "stopped", "signal": stopped_by.name if stopped_by else None})
    return 128 + stopped_by if stopped_by else 0


def _announce(url: str, host: str, folders: Folders, as_json: bool) -> None:
    """On stderr, which leaves stdout to the one document that ends the run."""
    if as_json:
        output.print_note(json.dumps({"status": "serving", "mcp_url": url, "folders": folders.roots}))
    else:
        output.print_note(f"Serving the analysis tools at {url}, for the files below {', '.join(folders.roots)}.")
        output.print_note("To connect an MCP client, paste this into its settings:")
        output.print_note("  " + json.dumps({"mcpServers": {"soundstage": {"type": "http", "url": url}}}))
    if not is_loopback(host.lower()):
        output.print_note("Warning: anyone who can reach this port can read captures and write in those folders.")
