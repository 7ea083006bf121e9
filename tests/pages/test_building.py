"""Pages and assets in a bundle: stored once and scrubbed, missing or damaged, and added to by a survey."""

import json
import random
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.bundles import tree
from support.cli import run_cli
from support.front_end import OPENED, SHELL, asset, front_end_calls, page
from support.har import ORIGIN, call, label_calls, write_har

import soundstage
from soundstage._captures.exchange import Exchange, Message
from soundstage._pages.gaps import add_assets, missing_assets
from soundstage._pages.references import referred_to
from soundstage._pages.site import Entry, Site

SECRET = "k3J9x0Qm7ZpL2vB8nW4cR6tY1uH5"


def build(folder, calls, name="shop", **options):
    """The report, and the environment's folder."""
    report = soundstage.build(write_har(folder / "shop.har", calls), folder / name, **options)
    return report, next((folder / name).glob("envs/*"))


def test_an_asset_is_stored_once_compressed_and_two_builds_agree(tmp_path):
    words = random.Random(0).choices(["let ", "marker", ";", "x=1"], k=100_000)
    calls = [*front_end_calls(), *(asset(f"/static/big.js?v={n}", "".join(words)) for n in range(3))]
    _, home = build(tmp_path, calls)
    assert (home / "pages.zip").stat().st_size < 60_000
    assert not any(b"marker;" in content for content in tree(home).values())
    stored = json.loads((home / "evidence.json").read_bytes())
    manifest = json.loads((home / "manifest.json").read_bytes())["normalized_result"]
    assert soundstage.view(stored, "environment-manifest") and manifest["parent_evidence_id"] == stored["evidence_id"]
    assert tree(build(tmp_path, calls, "again")[1]) == tree(home)
    run_cli("check", tmp_path / "shop")


def test_pages_and_assets_are_scrubbed(tmp_path, serve):
    calls = [
        page("/", f'<meta name="session" content="{SECRET}"><script src="/app.js"></script>'),
        asset("/app.js", f'const a = "{SECRET}", config = {{apiKey: "{SECRET[::-1]}"}};'),
        call("GET", "/api/me", {"id": 1}, headers={"Authorization": f"Bearer {SECRET}"}),
    ]
    with zipfile.ZipFile(build(tmp_path, calls)[1] / "pages.zip") as archive:
        stored = b"".join(map(archive.read, archive.namelist())).decode()
    http = serve(calls)
    for text in (stored, http.get("/", headers=OPENED).text + http.get("/app.js").text):
        assert "apiKey" in text and SECRET not in text and SECRET[::-1] not in text


@pytest.mark.parametrize("fault", ["absent", "cached", "no content", "cut off", "shorter than its header"])
def test_a_recording_with_a_lost_asset_builds_and_says_which_page_may_break(tmp_path, serve, fault):
    script = asset("/app.js", None, status=304) if fault == "cached" else asset("/app.js", "let a = 1; let b")
    if fault == "no content":
        del script["response"]["content"]["text"]
    if fault == "cut off":
        script["response"]["content"]["size"] = 5000
    if fault == "shorter than its header":
        script["response"]["headers"].append({"name": "Content-Length", "value": "5000"})
    calls = [page("/home", '<script src="app.js"></script>'), *([] if fault == "absent" else [script]), *label_calls()]
    report, home = build(tmp_path, calls)
    (warning,) = report["warnings"]
    assert "/home lacks /app.js" in warning["message"] and "cache disabled" in warning["message"]
    assert missing_assets(home) == ["/app.js"]
    assert serve(tmp_path / "shop").get("/app.js").status_code == 501


def test_a_damaged_archive_is_named(tmp_path):
    _, home = build(tmp_path, front_end_calls())
    (home / "pages.zip").write_bytes((home / "pages.zip").read_bytes()[:-40])
    assert "pages.zip is not a whole" in run_cli("serve", tmp_path / "shop", "--port", 0, status=1).stderr


def test_a_survey_adds_what_is_referred_to_until_nothing_is_missing(tmp_path, serve):
    script = 'import("./lazy.js"); "/gone.js"; "/unknown.js"; "https://other.example/x.js"; "/orders/3/ship"'
    report, home = build(
        tmp_path, [page("/", '<script src="/s/a.js"></script>'), asset("/s/a.js", script), *label_calls()]
    )
    assert [each["code"] for each in report["warnings"]] == ["chunks-unrecorded"]
    live = {
        "/s/lazy.js": (200, "text/javascript", b'load("s/lazy.css")'),
        "/s/lazy.css": (200, "text/css", b"a { background: url('../i/dot.png?x=1') }"),
        "/i/dot.png?x=1": (200, "image/png", b"\x89PNG"),
        "/gone.js": (404, "text/plain", b"no"),
        "/unknown.js": (200, "text/html", SHELL.encode()),
    }

    def fetch(target):
        status, kind, body = live.pop(target)
        return Exchange(0, "GET", ORIGIN, *target.partition("?")[::2], Message(), status, Message((), kind, body))

    added = [add_assets(home, map(fetch, missing_assets(home))) for _ in range(4)]
    assert (added, live) == ([1, 1, 1, 0], {})
    http = serve(tmp_path / "shop")
    assert http.get("/i/dot.png").content == b"\x89PNG"
    assert [http.get(path).status_code for path in ("/gone.js", "/unknown.js", "/unasked.js")] == [404, 404, 501]


def named_by(script, media_type="text/javascript", kind="asset"):
    site = Site(ORIGIN)
    entry = Entry(ORIGIN, "/ui/js/main.js", kind, 200, media_type, site.keep(script.encode()))
    site.entries[entry.url] = entry
    return sorted({url.removeprefix(ORIGIN) for url in referred_to(site)})


@pytest.mark.parametrize(
    ("script", "named"),
    [
        ('m.f=["js/Page-a1.js"];import("./Page-a1.js");"node.js"', ["/ui/js/Page-a1.js"]),
        (
            'r.u=e=>"js/"+({12:"admin"}[e]||e)+"."+{12:"3f",4e3:"9c"}[e]+".js",r.x=1',
            ["/ui/js/4000.9c.js", "/ui/js/admin.3f.js"],
        ),
        ('n.p="/s/";n.miniCssF=function(e){return"css/"+e+"."+{7:"ab"}[e]+".css"}', ["/s/css/7.ab.css"]),
        ('load("./libs/a.js")', ["/ui/js/libs/a.js"]),
        ('r.u=e=>e+".js";r.e(594).then(f)', ["/ui/js/594.js"]),
        ('r.u=e=>`${e}.chunk.js`;r.e("admin")', ["/ui/js/admin.chunk.js"]),
    ],
)
def test_the_chunks_that_bundlers_name(script, named):
    assert named_by(script) == named


PIECES = [*"\"'>[+\\", "<script", " src=", "<![", "x]", "url(", "//", "r.u=e=>", "{1:", "}[e]", "/a.js"]


@settings(max_examples=200)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=20).map("".join))
def test_any_text_gives_only_http_urls(text):
    for kind in (("text/javascript",), ("text/css",), ("text/html", "shell")):
        assert all(url.startswith(("/", "http", ":", ".")) for url in named_by(text, *kind))


@pytest.mark.parametrize("odd", ["", "\ufffd"])
@pytest.mark.parametrize("media_type", ["text/javascript", "application/javascript"])
def test_scrubbing_takes_a_key_out_of_a_script_and_leaves_its_code(tmp_path, serve, media_type, odd):
    key = "9fK2mQx7Lp4Zr8Vt1Nw6Yb3C"
    code = (
        f'const unknown="{odd}";t.parser.currentToken=o,t.parser.take(o);document.cookie=n,log(e);'
        'a.token=this.base64Token.value1;routes={accessToken:"POST:/api/v1/token",token:"POST:/token"};'
        'classes={item_session:"item_session--jWm5B"};'
    )
    script = asset("/a.js", f'{code}apiKey="{key}"', media_type)
    build(tmp_path, [page("/", '<script src="/a.js"></script>'), script, *label_calls()])
    served = serve(tmp_path / "shop").get("/a.js").text
    assert served.startswith(code) and key not in served
