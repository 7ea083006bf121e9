"""A scripted language model on loopback, behind OpenAI's Chat Completions and Anthropic's Messages routes.

It finds the task by its prompt. The model "solution" makes the task's reference calls and gives its answer, and
"nothing" only says that it is done.
"""

import contextlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from soundstage._tasks.answers import spoken


@contextlib.contextmanager
def scripted_model(tasks):
    """Gives the server: `url`, and every request body in `seen`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.tasks, server.seen, server.url = tasks, [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.seen.append(asked)
        calls, text = _turn(self.server.tasks, asked)
        names = [tool.get("function", tool)["name"] for tool in asked["tools"]]
        if len(names) > 128 or not all(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name) for name in names):
            self.send_error(400, "The tools pass a limit")
        elif not {step.tool for step in calls.values()} <= set(names):
            self.send_error(400, "A tool that the task needs was not offered")
        elif self.path.endswith("/messages"):
            self._send("application/json", json.dumps(_message(asked, calls, text)))
        elif asked.get("stream"):
            chunk = _completion(asked, calls, text, "delta") | {"object": "chat.completion.chunk"}
            self._send("text/event-stream", f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n")
        else:
            self._send("application/json", json.dumps(_completion(asked, calls, text, "message")))

    def _send(self, content_type, text):
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


def _turn(tasks, asked):
    """The calls to make now, by id, or else the last reply."""
    content = next(message["content"] for message in asked["messages"] if message["role"] == "user")
    prompt = content if isinstance(content, str) else content[0]["text"]
    task = next(task for task in tasks if task.prompt == prompt)
    turn = sum(message["role"] == "assistant" for message in asked["messages"])
    steps = [(f"call_{number}", step) for number, step in enumerate(task.solution)]
    now = {"solution": steps[turn : turn + 1], "nothing": []}[asked["model"]]
    knows = task.answer is not None and asked["model"] != "nothing"
    return dict(now), None if now else f"I looked.\nAnswer: {spoken(task.answer)}" if knows else "Done."


def _completion(asked, calls, text, member):
    message = {"role": "assistant", "content": text}
    for index, (name, step) in enumerate(calls.items()):
        function = {"name": step.tool, "arguments": json.dumps(step.arguments)}
        message.setdefault("tool_calls", []).append(
            {"index": index, "id": name, "type": "function", "function": function}
        )
    return {
        "id": "scripted",
        "object": "chat.completion",
        "created": 0,
        "model": asked["model"],
        "choices": [{"index": 0, member: message, "finish_reason": "tool_calls" if calls else "stop"}],
        "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
    }


def _message(asked, calls, text):
    uses = [
        {"type": "tool_use", "id": name, "name": step.tool, "input": step.arguments} for name, step in calls.items()
    ]
    return {
        "id": "scripted",
        "type": "message",
        "role": "assistant",
        "model": asked["model"],
        "content": uses or [{"type": "text", "text": text}],
        "stop_reason": "tool_use" if calls else "end_turn",
        "usage": {"input_tokens": 1, "output_tokens": 1},
    }
