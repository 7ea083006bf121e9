import base64

import httpx
from hypothesis import given
from hypothesis import strategies as st
from support import served
from support.har import call
from support.shelf import properties

from soundstage._wire.multipart import Upload, read_multipart, write_multipart


def form(title, filename, content):
    request = httpx.Request("POST", "http://x", data={"title": title}, files={"file": (filename, content)})
    return request.read(), request.headers["content-type"]


def recording():
    papers = [{"id": at, "title": title, "name": f"{at}.txt", "bytes": 3 * at} for at, title in enumerate("ABC", 1)]
    calls = [call("GET", "/api/papers", papers), *(call("GET", f"/api/papers/{each['id']}", each) for each in papers)]
    for title, name, content in (("Way in", "map.txt", "left then right"), ("Duties", "rota.txt", "mon tue")):
        papers = [*papers, {"id": len(papers) + 1, "title": title, "name": name, "bytes": len(content)}]
        body, kind = form(title, name, content)
        calls.append(call("POST", "/api/papers", papers[-1], sent=body.decode(), sent_type=kind, status=201))
        calls += [call("GET", f"/api/papers/{len(papers)}", papers[-1]), call("GET", "/api/papers", papers)]
    return calls


def test_a_new_file_is_stored_with_its_name_and_size(draft):
    with served.running(draft(recording())) as url, served.client(url) as http:
        made = http.post("/api/papers", data={"title": "Logo"}, files={"file": ("logo.png", b"\x89PNG\r\n\xff")})
        assert made.json() == {"id": 4, "title": "Logo", "name": "logo.png", "bytes": 7}
        assert http.get("/api/papers/4").json() == made.json()


def test_an_upload_is_a_tool(draft):
    stage = draft(recording())
    assert set(properties(stage, "post_papers")["file"]["properties"]) == {
        "filename",
        "content",
        "base64",
        "content_type",
    }
    for content in ({"content": "süß"}, {"base64": base64.b64encode(b"\xff" * 5).decode()}):
        made = stage.episode().call("post_papers", {"title": "Note", "file": {"filename": "n.txt", **content}})
        assert made.body == {"id": 4, "title": "Note", "name": "n.txt", "bytes": 5}


NAMES = st.text("abcé ;=", min_size=1).map("x{}x".format)


@given(st.lists(st.tuples(NAMES, st.text())), st.lists(st.builds(Upload, NAMES, NAMES, st.just("a/b"), st.binary())))
def test_a_form_is_read_as_it_was_written(fields, uploads):
    assert read_multipart(*write_multipart(fields, uploads)) == (fields, uploads)


def test_parts_with_no_names_are_read_under_any_boundary(draft):
    def related(boundary, title):
        parts = f'--{boundary}\r\nContent-Type: application/json\r\n\r\n{{"title": "{title}"}}\r\n--{boundary}--'
        return parts, f"multipart/related; boundary={boundary}"

    calls = [call("GET", "/api/papers", [{"id": 1, "title": "Rules"}, {"id": 2, "title": "Hours"}])]
    for key, title in ((3, "Way in"), (4, "Duties")):
        (body, kind), made = related(f"b{key}", title), {"id": key, "title": title}
        calls += [call("POST", "/api/papers", made, sent=body, sent_type=kind), call("GET", f"/api/papers/{key}", made)]
    body, kind = related("mine", "Logo")
    reply = draft(calls).episode().request("POST", "/api/papers", data=body, headers={"Content-Type": kind})
    assert reply.body == {"id": 3, "title": "Logo"}
