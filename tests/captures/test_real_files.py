"""The captures that real producers wrote, read where they are."""

import base64
import csv
import dataclasses
import hashlib
import json
import re

import pytest
from support.captures import everything_in, sidecars
from support.paths import shared

import soundstage
from soundstage._captures.exchanges import exchanges_of


def rows(relative):
    with shared(relative).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def inspected(relative, **options):
    return soundstage.inspect(shared(f"captures/{relative}"), **options)


def oddity(name):
    evidence = inspected(f"oddities/{name}.har")
    return evidence["normalized_result"]["records"], exchanges_of(evidence)


def test_every_public_capture_opens_with_its_count_and_digest():
    for row in rows("captures/public/SOURCES.tsv"):
        if not row["file"].startswith("qlog/"):
            evidence = inspected(f"public/{row['file']}")
            result = evidence["normalized_result"]
            assert (result["total_records"], result["artifact"]["sha256"]) == (int(row["records"]), row["sha256"])
            assert exchanges_of(evidence) or "data-url" in row["file"]


def test_notes_agree_with_ajv_on_every_public_har():
    for row in rows("captures/public/SOURCES.tsv"):
        if row["file"].startswith("har/"):
            notes = inspected(f"public/{row['file']}")["limitations"]
            assert any("HAR 1.2 schema" in note for note in notes) == (row["ajv8_formats"] == "fail"), row["file"]


def test_every_oddity_gets_its_verdict():
    for row in rows("captures/oddities/expected.tsv"):
        path = f"oddities/{row['file']}"
        if row["recommended_verdict"] == "accept":
            assert inspected(path)["normalized_result"]["total_records"] == int(row["records"])
        if row["strict_schema_ajv8"].startswith("pass") and "canonical" not in row["strict_schema_ajv8"]:
            assert inspected(path, strict=True)
        else:
            with pytest.raises(soundstage.SoundstageError):
                inspected(path, format="har", strict=row["recommended_verdict"] == "accept")


def test_the_refused_oddities_say_why():
    with pytest.raises(soundstage.SoundstageError, match="JSON ends early, at byte 988"):
        oddity("truncated")
    with pytest.raises(soundstage.SoundstageError, match=r"not JSON.*looks like a mitmproxy flow file"):
        inspected("oddities/really-a-flow-file.har", format="har")
    assert len(oddity("really-a-flow-file")[0]) == 1


@pytest.mark.parametrize(
    ("name", "statuses", "first_body"),
    [
        ("utf8-bom", [200], b'{"ok":true}'),
        ("non-ascii-utf8", [200], '{"n":"Łódź あ 🙂"}'.encode()),
        ("status-minus-one", [None, 200], None),
        ("retry-first-has-no-body", [200, 200], None),
        ("missing-response", [None, None, 200], None),
        ("base64-json-body", [200], b'{"id":7,"name":"kettle"}'),
        ("base64-line-wrapped", [200], bytes(range(100))),
        ("body-cut-short", [200], None),
        ("websocket-101", [101], b""),
        ("status-zero-empty-content", [None], None),
    ],
)
def test_an_oddity_gives_what_is_known_and_no_more(name, statuses, first_body):
    _, exchanges = oddity(name)
    assert ([exchange.status for exchange in exchanges], exchanges[0].response.body) == (statuses, first_body)


@pytest.mark.parametrize("name", ["post-params-only", "lossy-binary-post"])
def test_request_bytes_are_never_rebuilt(name):
    (record,), (exchange,) = oddity(name)
    assert (record["binary_fields"], exchange.request.body) == ([], None)


@pytest.mark.parametrize(
    "name", ["empty-timings", "ip-bracketed", "post-params-and-text", "websocket-101", "url-unescaped", "charles-nulls"]
)
def test_an_odd_entry_is_reported_as_it_was_written(name):
    written = json.loads(shared(f"captures/oddities/{name}.har").read_bytes())["log"]["entries"]
    assert [record["reported"] for record in oddity(name)[0]] == written


def test_no_listed_credential_is_shown_and_other_tokens_are():
    made = shared("captures/made")
    listed = re.findall(r"Must be excluded:(.*?)(?:Must be kept|\n\n|\Z)", (made / "README.md").read_text(), re.DOTALL)
    secrets = [*re.findall(r"`(FAKE-[\w-]+)`", "".join(listed)), "FAKE-array"]
    secrets.append(base64.b64encode(b"FAKE-basic-user:FAKE-basic-pass").decode())
    assert len(secrets) > 15
    files = [path for path in made.glob("*/*") if path.suffix in (".har", ".zip", ".mitm", ".qlog")]
    for path in [*files, shared("captures/oddities/header-value-array.har")]:
        shown = everything_in(soundstage.inspect(path))
        assert [secret for secret in secrets if secret.encode() in shown] == [], path.name
        if path.stem == "web":
            assert b"FAKE-query-kept-19" in shown
            assert b"FAKE-body-kept-20" in shown


def test_flows_hold_the_stored_and_decoded_bodies_that_the_server_sent():
    evidence = inspected("made/web/web.mitm")
    expected = json.loads(shared("captures/made/web/expected.json").read_text())["records"]
    for facts, record, exchange in zip(
        expected, evidence["normalized_result"]["records"], exchanges_of(evidence), strict=True
    ):
        url = exchange.origin + exchange.path + (exchange.query and f"?{exchange.query}")
        assert (exchange.method, url, exchange.status) == (facts["method"], facts["url"], facts["status"])
        stored = sidecars(record)
        if facts["status"]:
            assert hashlib.sha256(stored["/response/content"]).hexdigest() == facts["stored_sha256"]
            assert hashlib.sha256(exchange.response.body).hexdigest() == facts["decoded_sha256"]
        for index, message in enumerate(facts.get("websocket", ())):
            assert stored[f"/websocket/messages/{index}/2"].hex() == message["hex"]


def test_a_body_that_playwright_lost_is_unknown_and_its_zip_has_more():
    full, attached = (
        exchanges_of(inspected(f"made/browser/playwright-{name}")) for name in ("full.har", "attach.har.zip")
    )
    assert (full[3].request.body, full[5].status, full[6].response.body) == (None, None, None)
    assert len(attached[3].request.body) == 4
    assert [each.response.body for each in attached[:3]] == [each.response.body for each in full[:3]]


def test_a_flow_file_and_its_har_export_give_the_same_exchanges():
    def untimed(name):
        exchanges = exchanges_of(soundstage.inspect(shared(f"apps/gitea/{name}")))
        return [dataclasses.replace(each, started=round(each.started), ended=None) for each in exchanges]

    assert untimed("train.mitm") == untimed("train.har")
