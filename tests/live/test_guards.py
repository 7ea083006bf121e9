"""What the limits stop, and what they must let through. Only the test's own application is ever called."""

import pytest
from support.ticket_app import HOOK, request

from soundstage._live.instance import ForbiddenCallError


def graphql(document, **variables):
    return "POST", "/graphql", {"query": document, "variables": variables}


def stopped(live, calls):
    """Each call that the guard stops, with its remedy."""
    found = {}
    for each in calls:
        try:
            live.check(request(*each))
        except ForbiddenCallError as error:
            found[repr(each)] = error.remedy
    return found


def assert_guarded(live, allowed, forbidden, remedy):
    assert stopped(live, allowed) == {}
    found = stopped(live, forbidden)
    assert [each for each in forbidden if remedy not in found.get(repr(each), "")] == []


def test_without_a_reset_only_reads_are_sent(make_desk):
    desk = make_desk("basic", ("GET", "/api/users/2/poke"), extra=lambda *_: (200, {"ok": True}))
    reads = [
        ("GET", "/api/projects/ops/tickets/8"),
        ("GET", "/api/labels?state=all"),
        ("GET", "/static/app.js"),
        ("POST", "/api/tickets/search", {"text": "other"}),
        graphql("{ tickets { id } }"),
        graphql("{ tickets {"),
    ]
    others = [
        ("POST", "/api/projects/web/tickets", {"title": "x"}),
        ("POST", "/api/unrecorded/search", {}),
        ("DELETE", "/api/users/3"),
        ("GET", "/api/users/3/poke"),
        ("GET", "/api/users/3/nudge"),
        ("GET", "/api/logout"),
        ("GET", "/api/users/3?_method=DELETE"),
        graphql("mutation { close(id: 1) }"),
        ("POST", "/graphql", [graphql("{ a }")[2], graphql("mutation { b }")[2]]),
        ("GET", "/graphql?query=mutation%7Bb%7D"),
    ]
    with desk.reading() as live:
        assert_guarded(live, reads, others, "--reset")
        with pytest.raises(ForbiddenCallError):
            live.send(request("GET", "/api/users/3", x_http_method_override="DELETE"))
    assert desk.app.seen == []
    with desk.open("--read", "*/poke") as live:
        assert live.send(request("GET", "/api/users/3/poke")).status == 200


def test_other_accounts_may_change_but_not_the_one_in_use(desk):
    others = [
        ("PATCH", "/api/users/2", {"password": "new", "manager_id": 1}),
        ("DELETE", "/api/users/bob"),
        ("POST", "/api/users", {"username": "ann"}),
        ("POST", "/api/users/3/password", {"password": "new"}),
        ("DELETE", "/api/users/2/tokens/1"),
        ("POST", "/api/users/1/tokens", {}),
        ("POST", "/api/me/notes", {"text": "x"}),
        ("POST", "/api/user/repos", {"name": "x"}),
        ("DELETE", "/api/projects/web/tickets/1"),
        ("DELETE", "/api/accounts/1"),
        ("DELETE", "/api/runs/b8fa4114-0302-4519-a8b3-ce19f3b12648"),
        ("DELETE", "/api/groups/red/users", {"users": ["bob"]}),
        ("PATCH", "/api/projects/web/tickets/1", {"user_id": 1}),
        graphql("mutation { updateUser(input: {id: 2}) { id } }"),
        graphql("mutation { deleteTicket(id: 1) }"),
        ("PATCH", "/api/user-stories/1", {"title": "x"}),
        ("PATCH", "/api/tickets/current", {"title": "x"}),
        ("DELETE", "/api/sessions/5"),
        ("DELETE", "/api/account/notes/5"),
        ("PATCH", "/api/users?id=eq.2", {"name": "x"}),
        ("PUT", "/api/settings/email-digest", {"daily": True}),
        ("PUT", "/api/projects/7/settings/email", {"on": True}),
        ("PUT", "/api/admin/settings/email", {"on": True}),
    ]
    own = [
        ("PATCH", "/api/users/1", {"name": "x"}),
        ("DELETE", "/api/users/ANN"),
        ("DELETE", "/api/users/2/../%31.json"),
        ("PUT", "/api/users/1/username", {"data": "x"}),
        ("POST", "/api/users/01/deactivate"),
        ("PATCH", "/api/me", {"name": "x"}),
        ("PUT", "/api/users/me/password", {"password": "x"}),
        ("PATCH", "/api/user", {"name": "x"}),
        ("POST", "/api/auth/change-password", {"password": "x"}),
        ("DELETE", "/api/users"),
        ("POST", "/api/users/delete", {"ids": [2, 1]}),
        ("DELETE", "/api/tokens/5"),
        ("DELETE", "/api/session"),
        ("POST", "/api/logout"),
        ("POST", "/index.php?action=logout"),
        ("DELETE", "/api/sessions"),
        ("POST", "/api/keys/rotate"),
        ("DELETE", "/api/account"),
        ("POST", "/api/account/email/change", {}),
        ("PUT", "/api/settings", {"current_password": "x", "password": "y"}),
        ("PUT", "/api/v2/settings/email", {"email": "new@example.test"}),
        ("POST", "/preferences/change-username", {"value": "x"}),
        ("PATCH", "/api/user-profiles/1", {"name": "x"}),
        ("PATCH", "/api/customers/current", {"name": "x"}),
        ("PATCH", "/api/users?id=in.(2,1)", {"name": "x"}),
        ("POST", "/api/batch", {"requests": [{"method": "DELETE", "path": "/users/1"}]}),
        graphql("mutation($id: ID) { updateUser(input: {id: $id}) { id } }", id="1"),
        graphql('mutation { updateActiveAdministrator(input: {password: "x"}) { id } }'),
        graphql("mutation { logout }"),
        ("POST", "/rpc", {"jsonrpc": "2.0", "method": "user.delete", "params": [1]}),
    ]
    with desk.writing() as live:
        assert_guarded(live, others, own, "--allow-account-changes")
    with desk.open("--allow-account-changes") as live:
        assert stopped(live, own) == {}


def test_the_current_thing_is_not_taken_for_the_account_in_use(make_desk):
    desk = make_desk("basic", ("GET", "/api/sprints/current"), extra=lambda *_: (200, {"id": 2, "name": "May"}))
    with desk.writing() as live:
        assert stopped(live, [("DELETE", "/api/users/2"), ("POST", "/api/sprints/current/close")]) == {}


def test_only_known_addresses_are_given_to_the_application(desk):
    def ticket(**members):
        return "POST", "/api/projects/web/tickets", members

    known = [
        ticket(callback=HOOK),
        ticket(title=f"See {HOOK}/other."),
        ticket(parent=f"{desk.app.url}/api/users/2"),
        ticket(callback="not a url", title="notes.txt", version="1.2.3.4"),
        ticket(email="new@people.example", link="mailto:new@people.example"),
        ticket(file="logo@2x.png", target="report.pdf"),
    ]
    new = [
        ticket(callback="https://other.example/hook"),
        ticket(callback="https://hooks.example:8443/"),
        ticket(callback="https://hooks.example@other.example/"),
        ticket(callback="https:\\\\other.example"),
        ticket(callback="other.example/hook"),
        ticket(config={"smtp_host": "relay"}),
        ticket(title="![](http://other.example/a.png)"),
        ticket(email="someone@unknown.internal"),
        ("GET", "/api/projects?preview=http%3A%2F%2Fother.example"),
    ]
    with desk.writing() as live:
        assert_guarded(live, known, new, "--allow-new-addresses")
    with desk.open("--allow-new-addresses") as live:
        assert stopped(live, new) == {}


def test_an_address_that_an_answer_held_may_go_back_under_its_own_name(make_desk):
    avatar = "https://pictures.example/1.png"
    desk = make_desk("basic", ("GET", "/api/logos"), extra=lambda *_: (200, [{"id": 1, "avatar": avatar}]))
    with desk.writing() as live:
        back, moved = (("PUT", "/api/logos/1", {name: avatar}) for name in ("avatar", "callback"))
        assert_guarded(live, [back], [moved], "--allow-new-addresses")


def test_a_path_cannot_name_another_host(desk):
    with desk.writing() as live:
        odd = [("GET", "@other.example/"), ("GET", "http://other.example/"), ("CONNECT", "/"), ("GET", "/a\r\nb")]
        assert_guarded(live, [], odd, "starts with /")
