"""An A2A agent, as AgentEnv deploys one, on the standard library. It plays each prompt as the file SCRIPT says.

SCRIPT maps a prompt to its `calls` and its `reply`. Any other prompt gets no calls and "Done."
"""

import json
import os
import urllib.request
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

SCRIPT = json.loads(Path(os.environ["SCRIPT"]).read_text())
ADD_SERVER = {"uri": "urn:agentenv:mcp-config/v1", "params": {"endpoint": "/ext/mcp-config"}}
known = {}


def play(prompt):
    part = next((part for asked, part in SCRIPT.items() if asked in prompt), {"calls": [], "reply": "Done."})
    for call in part["calls"]:
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}).encode()
        urllib.request.urlopen(urllib.request.Request(known["mcp"], body, {"Content-Type": "application/json"})).close()
    return part["reply"]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer({"name": "scripted", "capabilities": {"extensions": [ADD_SERVER]}})

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == ADD_SERVER["params"]["endpoint"]:
            known["mcp"] = asked["url"]
            return self.answer({})
        if asked["method"] == "message/send":
            known["reply"] = play(asked["params"]["message"]["parts"][0]["text"])
        message = {"role": "agent", "parts": [{"kind": "text", "text": known["reply"]}]}
        task = {"id": "task", "contextId": "context", "status": {"state": "completed", "message": message}}
        return self.answer({"jsonrpc": "2.0", "id": asked["id"], "result": task})

    def answer(self, value):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())


HTTPServer(("127.0.0.1", int(os.environ["MCP_PORT"])), Handler).serve_forever()
