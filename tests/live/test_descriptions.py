import graphql
import pytest

from soundstage import SoundstageError
from soundstage._bundle.reading import read_runs
from soundstage._live.descriptions import descriptions

SDL = "type Query { books: [Int] authors: [Int] } type Mutation { burn(id: Int): Int }"
OPENAPI = {
    "openapi": "3.1.0",
    "servers": [{"url": "https://elsewhere.example/v9"}],
    "paths": {"/users/{id}": {"get": {}, "patch": {}, "delete": {"summary": "Remove"}}, "/labels": {"get": {}}},
}


def unrecorded(desk, live, *files):
    found = descriptions(live, desk.model, read_runs(desk.bundle), files)
    return [str(each) for coverage in found for each in coverage.unrecorded]


def test_openapi_is_found_once_and_kept(make_desk):
    desk = make_desk(extra=lambda _, target, sent: (200, OPENAPI) if target == "/api/swagger.json" else (404, {}))
    with desk.reading() as live:
        assert unrecorded(desk, live) == ["DELETE /api/users/{id}", "GET /api/labels"]
    assert unrecorded(desk, None) == ["DELETE /api/users/{id}", "GET /api/labels"]


def test_graphql_is_introspected(make_desk):
    def extra(method, target, sent):
        schema = graphql.build_schema(SDL)
        return (200, graphql.graphql_sync(schema, sent["query"], {"books": [1]}).formatted) if sent else (404, {})

    desk = make_desk("basic", ("POST", "/api/graphql", {"query": "{ books }"}), extra=extra)
    with desk.reading() as live:
        (found,) = descriptions(live, desk.model, read_runs(desk.bundle))
    assert list(map(str, found.unrecorded)) == ["query authors", "mutation burn"]
    assert "burn(id: Int): Int" in found.description.text


@pytest.mark.parametrize(
    ("text", "encoding", "expected"),
    [
        ("swagger: '2.0'\nbasePath: /api\npaths:\n  /me: {get: {}}\n  /tags: {post: {}}", "utf-16", ["POST /api/tags"]),
        (SDL, "utf-8-sig", ["query books", "query authors", "mutation burn"]),
    ],
)
def test_a_file_that_the_user_gives(desk, tmp_path, text, encoding, expected):
    (path := tmp_path / "api").write_text(text, encoding)
    assert unrecorded(desk, None, path) == expected
    path.write_text("{nothing")
    with pytest.raises(SoundstageError, match="describes no API"):
        unrecorded(desk, None, path)
