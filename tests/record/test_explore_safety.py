import pytest

from soundstage._live.explore.safety import only_asks, why_not
from soundstage._rules.model import Operation


def operation(spelled):
    method, template, *variant = spelled.split()
    return Operation("any", method, template, style="jsonrpc" if variant else "rest", variant=next(iter(variant), None))


@pytest.mark.parametrize(
    "spelled",
    [
        "GET /",
        "GET /api/issues/{id}.json",
        "GET /api/runs/get",
        "GET /api/run/{id}",
        "GET /api/projects/{id}/updates",
        "GET /api/merge_requests",
        "POST /api/runs/search",
        "POST /rpc getAllTasks",
        "POST /rpc task.list",
    ],
)
def test_reads(spelled):
    assert why_not(operation(spelled)) is None


@pytest.mark.parametrize(
    "spelled",
    [
        "GET /api/logout",
        "GET /users/sign_out",
        "GET /api/delete/{id}",
        "GET /api/deleteUsers",
        "GET /api/issues/{id}/close.json",
        "GET /api/jobs/{id}:run",
        "GET /api/queue/next",
        "GET /api/notifications/mark-all-read",
        "GET /api/keys/token",
        "POST /api/issues",
        "POST /api/issues/{id}/filters",
        "POST /rpc getOrCreateUser",
        "POST /rpc frobnicate",
        "DELETE /api/search",
    ],
)
def test_what_may_not_be_a_read(spelled):
    assert why_not(operation(spelled))


def test_arguments_and_headers_that_make_a_read_act():
    assert only_asks({"action": "query", "updated_after": "2020", "create_time": "1", "{id}": "a.b", "start": 5})
    for arguments in ({"action": "purge"}, {"_method": "DELETE"}, {"cmd": "frobnicate"}, {"mark_read": "1"}):
        assert not only_asks(arguments)
    assert not only_asks({}, [("X-HTTP-Method-Override", "DELETE")])
