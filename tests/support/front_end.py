"""A single-page front end for `support.har.label_calls`, as a browser would have recorded it."""

import base64

from support.har import call, label_calls

OPENED = {"Accept": "text/html,application/xhtml+xml", "Sec-Fetch-Dest": "document"}
CDN = "https://cdn.example"
PIXEL = base64.b64decode("R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7")
SHELL = f"""<!doctype html><html><head><title>Labels</title>
<link rel="preconnect" href="{CDN}"><link rel="stylesheet" href="{CDN}/theme.css">
<script defer src="https://shop.example/static/app.js?v=1" integrity="sha256-{"A" * 43}="></script>
</head><body><div id="app"></div></body></html>"""
SCRIPT = """
const api = new URL("https://shop.example/api/labels");
const send = (url, method, body) =>
  fetch(url, {method, headers: {"content-type": "application/json"}, body: JSON.stringify(body)})
    .then(answer => answer.text()).then(draw);
async function draw() {
  const id = location.pathname.split("/")[2];
  const shown = await (await fetch(id ? `${api}/${id}` : api)).json();
  app.innerHTML = '<ul></ul><input aria-label="Name"><input aria-label="Color" value="336699">' +
    '<button>Add</button><img src="/static/logo.gif">';
  for (const label of [shown].flat()) app.firstChild.appendChild(document.createElement("li")).innerText = label.name;
  const [name, color, button] = app.querySelectorAll("input, button");
  button.onclick = () => send(api, "POST", {name: name.value, color: color.value});
}
window.socket = new WebSocket("wss://shop.example/live", ["updates"]);
window.events = new EventSource("/events");
draw();
"""


def page(target, body, **options):
    return call("GET", target, body, headers=OPENED, answer_type="text/html", **options)


def asset(target, body, media_type="text/javascript", **options):
    return call("GET", target, body, answer_type=media_type, **options)


def front_end_calls():
    return [
        page("/", SHELL),
        asset(f"{CDN}/theme.css", "li { color: rgb(1, 2, 3); background: url(/dot.gif) }", "text/css"),
        asset(f"{CDN}/dot.gif", PIXEL, "image/gif"),
        asset("/static/app.js?v=1", SCRIPT),
        asset("/static/logo.gif", PIXEL, "image/gif"),
        *label_calls(),
    ]
