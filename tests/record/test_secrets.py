import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from soundstage._captures.exchange import Exchange, Message
from soundstage._captures.scrub import rules
from soundstage._captures.scrub.fields import loose_field
from soundstage._captures.scrub.findings import findings_in
from soundstage._captures.scrub.scan import SCAN_BYTES, find_secrets, is_secret_name, looks_secret, unscanned_bodies
from soundstage._captures.scrub.sieve import Sieve

JWT = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJGQUtFIn0.RkFLRS1zaWduYXR1cmU"


def exchange(*, path="/", query="", headers=(), sent="", answer="", media_type=None):
    def message(body, headers=()):
        text = body if isinstance(body, str | bytes) else json.dumps(body)
        return Message(tuple(headers), media_type, text if isinstance(text, bytes) else text.encode())

    return Exchange(3, "POST", "https://shop.example", path, query, message(sent, headers), 200, message(answer))


def found(**parts):
    return [(secret.where, secret.value) for secret in find_secrets([exchange(**parts)])]


@pytest.mark.parametrize(
    "name",
    [
        *("password", "user[password]", "password_confirmation", "newPassword2", "X-API-Key", "apiKey", "api_key"),
        *("access_token", "refreshToken", "client_secret", "csrfmiddlewaretoken", "Authorization", "Set-Cookie"),
        *("X-CSRFToken", "AWS_SECRET_ACCESS_KEY", "private_key", "token", "JSESSIONID"),
    ],
)
def test_names_of_credentials(name):
    assert is_secret_name(name)


@pytest.mark.parametrize(
    "name",
    [
        *("etag", "If-Match", "_rev", "id", "page_token", "nextPageToken", "NextToken", "$skiptoken", "cursor", "key"),
        *(
            "continuation-token",
            "token_type",
            "max_tokens",
            "author",
            ":authority",
            "password_changed_on",
            "session_id",
        ),
        *("has_password", "Idempotency-Key", "public_key", "token_id", "footprint", "", "bypass"),
    ],
)
def test_names_of_other_things(name):
    assert not is_secret_name(name)


def test_shapes():
    assert all(map(looks_secret, [JWT, "ghp_" + "a1" * 18, "AKIA" + "A" * 16, "postgres://app:FAKE@db/x"]))
    ordinary = ["eyJvZmZzZXQiOiA0fQ==", 'W/"5d41402abc4b2a76b9719d911017c592"', "task-force-2024-planning-notes"]
    assert not any(map(looks_secret, [*ordinary, "https://a.example:8080/@ada", "3-917fa2381192822767f010b95b45325b"]))


def test_places_name_the_record_and_never_the_value():
    secrets = find_secrets(
        [
            exchange(
                path=f"/reset/{JWT}",
                query="api_key=FAKE%2B1&api_key=FAKE2&page_token=abc&token=",
                headers=[("x-api-key", "FAKE3"), ("authorization", None)],
                sent={"user": {"password": "two words"}},
                answer={"items": [{"note": f"use {JWT} now"}], "token": None},
            )
        ]
    )
    assert [(secret.place, secret.value, secret.found_by) for secret in secrets] == [
        ("record 3 request path", JWT, "shape"),
        ("record 3 request query api_key", "FAKE+1", "name"),
        ("record 3 request query api_key", "FAKE2", "name"),
        ("record 3 request header x-api-key", "FAKE3", "name"),
        ("record 3 request /user/password", "two words", "name"),
        ("record 3 response /items/0/note", JWT, "shape"),
    ]
    assert "FAKE" not in repr(secrets)


@pytest.mark.parametrize(
    "body",
    [
        "user=ada&password=FAKE-1",
        '<input type="hidden" name="authenticity_token" value="FAKE-1">',
        '<meta content="FAKE-1" name="csrf-token">',
        "<user><api_key>FAKE-1</api_key></user>",
        '--x\r\nContent-Disposition: form-data; name="password"\r\n\r\nFAKE-1\r\n--x--',
        "HOST=db\nDB_PASSWORD=FAKE-1\n",
        '{"password": "FAKE-1", "cut sho',
        {"query": 'mutation { login(user: "ada", password: "FAKE-1") { id } }'},
        {"settings": json.dumps({"secret": "FAKE-1"})},
        {"link": "https://shop.example/in?a=1&token=FAKE-1"},
        [{"name": "API_KEY", "value": "FAKE-1"}],
        {"token": {"value": "FAKE-1", "type": "personal"}},
    ],
)
def test_bodies_of_every_kind(body):
    assert [value for _, value in found(sent=body)] == ["FAKE-1"]


@pytest.mark.parametrize(
    "body",
    [
        {"password": ["This field is required."], "secret": False, "token": "", "api_key": "********"},
        {"session_id": "7c9e6679-7425-40de-944b-e07fc1f90ae7", "session": "morning", "key": "PROJ-1"},
        {"errors": {"password": ["required", "too_short"], "token": "validation.invalid"}},
        "the password is wrong",
        b"\x00\xffpassword=FAKE-1",
    ],
)
def test_answers_without_a_credential(body):
    assert found(answer=body) == []


def test_deep_nesting_is_scanned():
    assert [value for _, value in found(sent="[" * 100_000 + '{"token": "FAKE-1"}' + "]" * 100_000)] == ["FAKE-1"]


def test_large_text_is_reported_as_unscanned():
    large = [exchange(sent=b"\xff" * (SCAN_BYTES + 1), answer={"token": "FAKE-1", "pad": "a" * SCAN_BYTES})]
    assert find_secrets(large) == []
    assert unscanned_bodies(large) == [(3, "response")]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*"{}[]\":,=&<>/\\% \n'é", "token", "name", "value", "a1"])).map("".join))
def test_any_text_can_be_scanned(text):
    assert all(value for _, value in found(path=text, query=text, headers=[("x", text)], sent=text, answer=text))


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(sorted({*rules._TELLING_WORDS, *rules._TELLING_ENDINGS, "user", "api"})), max_size=3),
    st.sampled_from(["_", "-", ""]),
    st.sampled_from([str.lower, str.title, str.upper]),
    st.sampled_from(['{"%s":"%s"}', "%s=%s", "<%s>%s</a>", "/a?%s=%s", "%s %s", '{"a":"\\n%s: %s"}']),
    st.sampled_from(["q7Zr2Lm9Xv4Tq8Kd5wAb", JWT, "sk-" + "Ab1" * 8, "AKIA" + "A" * 16, "eyJwd2QiOiJodW50ZXIyMiJ9"]),
)
def test_the_sieve_lets_no_secret_through(words, joiner, case, layout, value):
    text = layout % (joiner.join(map(case, words)), value)
    for kind in ("body", "url", "header"):
        assert Sieve().may_hold_secret(text) or not findings_in(loose_field("request", kind, "x", text), text)
