"""Joining a list, and the requests that wait for confirmation or approval."""

from .lists import LIST_ID, is_banned, list_of
from .main import app
from .people import ensure_address, ensure_user, new_id
from .rest import (
    ACTION,
    DELIVERY_MODE,
    DELIVERY_STATUS,
    PAGING,
    ROLE,
    arguments,
    boolean,
    choice,
    collection,
    created,
    email_or_user_id,
    error,
    found,
    now,
    one_of,
    tagged,
    validate,
)

CONVERTERS = {
    "list_id": str,
    "subscriber": email_or_user_id,
    "display_name": str,
    "role": choice(ROLE),
    "delivery_mode": choice(DELIVERY_MODE),
    "delivery_status": choice(DELIVERY_STATUS),
    "pre_verified": boolean,
    "pre_confirmed": boolean,
    "pre_approved": boolean,
    "invitation": boolean,
    "send_welcome_message": boolean,
}


def add_member(store, list_id, email, role, mode, preferences):
    return store.create(
        "member",
        member_id=new_id(store),
        list_id=list_id,
        email=email,
        role=role,
        subscription_mode=mode,
        preferences=preferences,
        moderation_action="accept" if role in ("owner", "moderator") else None,
        bounce_score=0,
        total_warnings_sent=0,
        last_warning_sent="0001-01-01T00:00:00",
    )


def subscriber_address(call, store, values):
    if "@" in values["subscriber"]:
        return ensure_address(call, store, values["subscriber"], values.get("display_name", ""))
    user = store.get("user", values["subscriber"])
    if user is None:
        raise error(400, "No such user")
    address = store.get("address", user["preferred_address"] or "")
    if address is None:
        raise error(400, "User has no preferred address")
    return address


def mode_of(values):
    return "as_address" if "@" in values["subscriber"] else "as_user"


def chosen_preferences(values):
    return {"delivery_mode": "regular"} | {
        name: values[name] for name in ("delivery_mode", "delivery_status") if name in values
    }


def appoint(call, store, mlist, address, values):
    """Owners, moderators and nonmembers skip the subscription workflow."""
    role, email = values["role"], address["email"]
    store.keep()  # A new address outlives the failures below.
    if is_banned(store, mlist["list_id"], email):
        raise error(400, "Membership is banned")
    ensure_user(call, store, email, values.get("display_name", ""))
    store.keep()
    if email == mlist["posting_address"]:
        raise error(400, "List posting address cannot be added")
    if store.find("member", list_id=mlist["list_id"], email=email, role=role):
        raise error(400, f"{email} is already an {role} of {mlist['fqdn_listname']}")
    preferences = chosen_preferences(values) | {"preferred_language": mlist["preferred_language"]}
    member = add_member(store, mlist["list_id"], email, role, mode_of(values), preferences)
    return created(call, f"members/{member['member_id']}")


def check_may_join(store, mlist, email):
    if store.find("member", list_id=mlist["list_id"], email=email, role="member"):
        raise error(409, "Member already subscribed")
    if is_banned(store, mlist["list_id"], email):
        raise error(400, "Membership is banned")
    if email == mlist["posting_address"]:
        raise error(400, "List posting address cannot subscribe")
    if store.find("request", list_id=mlist["list_id"], email=email):
        raise error(409, "Subscription request already pending")


def hold(call, store, request, token_owner):
    token = store.token(40)
    store.put("request", dict(request) | {"token": token, "token_owner": token_owner, "when": now(call)[:19]})
    return 202, tagged({"token": token, "token_owner": token_owner})


def admit(store, request):
    return add_member(store, request["list_id"], request["email"], "member", request["mode"], request["preferences"])


def join(call, store, mlist, address, values):
    address = ensure_user(call, store, address["email"])
    store.keep()  # The new address and user outlive a failure.
    check_may_join(store, mlist, address["email"])
    policy, invited = mlist["subscription_policy"], values.get("invitation")
    request = {
        "list_id": mlist["list_id"],
        "email": address["email"],
        "display_name": address["display_name"],
        "mode": mode_of(values),
        "preferences": chosen_preferences(values),
        "moderated": "moderate" in policy and not values.get("pre_approved") and not invited,
    }
    if values.get("pre_verified") and not address["verified_on"]:
        address = store.update(address, verified_on=now(call))
    if invited or not address["verified_on"] or ("confirm" in policy and not values.get("pre_confirmed")):
        return hold(call, store, request, "subscriber")
    if request["moderated"]:
        return hold(call, store, request, "moderator")
    return created(call, f"members/{admit(store, request)['member_id']}")


@app.post("/3.1/members", parameters={"role": one_of(ROLE, "Default: member."), "delivery_mode": one_of(DELIVERY_MODE)})
def create_membership(call, store):
    """Add `subscriber` (an email) to the list `list_id` (team.example.org, not its posting address) in a `role`.
    An unknown email gets an address and a user, named `display_name`. A member joins at once if `pre_verified`,
    `pre_confirmed` and `pre_approved` are true; otherwise the answer may be 202, with a pending request's token."""
    values = validate(arguments(call), CONVERTERS, ["list_id", "subscriber"])
    mlist = store.get("list", values["list_id"])
    if mlist is None:
        raise error(400, "No such list")
    enrol = join if values.get("role", "member") == "member" else appoint
    return enrol(call, store, mlist, subscriber_address(call, store, values), values)


def request_view(request):
    names = ("token", "list_id", "email", "display_name", "when", "token_owner")
    return {name: request[name] for name in names} | {"type": "subscription"}


def pending(call, store):
    list_id = list_of(call, store)["list_id"]
    owners = choice(("TokenOwner", 0, "no_one subscriber moderator"))
    values = validate(arguments(call), {"token_owner": owners, "count": int, "page": int})
    wanted = {"token_owner": values["token_owner"]} if "token_owner" in values else {}
    return store.find("request", wanted, list_id=list_id)


def request_of(call, store):
    list_of(call, store)
    return found(store.get("request", call.path["token"]))


@app.get("/3.1/lists/{list_id}/requests", parameters=LIST_ID | PAGING)
def list_requests(call, store):
    """List pending subscription requests. `token_owner` (subscriber or moderator) filters by who must act."""
    return collection(call, pending(call, store), request_view)


@app.get("/3.1/lists/{list_id}/requests/count", tool=False)
def count_requests(call, store):
    return tagged({"count": len(pending(call, store))})


@app.get("/3.1/lists/{list_id}/requests/{token}", parameters=LIST_ID)
def get_request(call, store):
    """Read a pending subscription request."""
    return tagged(request_view(request_of(call, store)))


@app.post("/3.1/lists/{list_id}/requests/{token}", parameters=LIST_ID)
def decide_request(call, store):
    """Decide a pending subscription request: `action` is accept, reject, discard or defer."""
    list_of(call, store)
    action = validate(arguments(call), {"action": choice(ACTION), "reason": str}, ["action"])["action"]
    request = request_of(call, store)
    if action == "defer":
        return
    if action == "hold":
        call.refuse("Holding a request is not modelled.")
    store.delete(request)
    if action != "accept":
        return
    address = store.get("address", request["email"])
    if not address or store.find("member", list_id=request["list_id"], email=request["email"], role="member"):
        call.refuse("Accepting an outdated request is not modelled.")
    store.update(address, verified_on=address["verified_on"] or now(call))
    if request["token_owner"] == "subscriber" and request["moderated"]:
        hold(call, store, request, "moderator")
    else:
        admit(store, request)


@app.get("/3.1/lists/{list_id}/held", tool=False, ignore=["*"])
def list_held_messages(call, store):
    list_of(call, store)
    return collection(call, [], dict)  # No mail arrives here.
