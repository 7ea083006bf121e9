"""Preferences of the system, users, addresses and memberships."""

from .lists import language
from .main import app
from .members import effective_preferences, member_of
from .people import address_of, user_of
from .rest import DELIVERY_MODE, DELIVERY_STATUS, arguments, boolean, choice, link, setting, tagged, validate

CONVERTERS = {
    "acknowledge_posts": boolean,
    "hide_address": boolean,
    "receive_list_copy": boolean,
    "receive_own_postings": boolean,
    "preferred_language": language,
    "delivery_mode": choice(DELIVERY_MODE),
    "delivery_status": choice(DELIVERY_STATUS),
}


@app.get("/3.1/system/preferences", ignore=["*"])
def get_system_preferences(call, store):
    """Read the default preferences."""
    return tagged(setting(store, "system/preferences") | {"self_link": link(call, "system/preferences")})


@app.get("/3.1/members/{member_id}/all/preferences", ignore=["*"])
def get_effective_preferences(call, store):
    """Read the preferences in force for a membership, inherited ones too."""
    member = member_of(call, store, True)
    values = effective_preferences(store, member)
    del values["hide_address"]
    return tagged(values | {"self_link": link(call, f"members/{member['member_id']}/all/preferences")})


def add_routes(noun, plural, key, owner_of):
    path = f"/3.1/{plural}/{{{key}}}/preferences"

    @app.get(path, name=f"get_{noun}_preferences", summary=f"Read the preferences set on this {noun}.", ignore=["*"])
    def read(call, store):
        owner = owner_of(call, store, True)
        return tagged(owner["preferences"] | {"self_link": link(call, f"{plural}/{owner[key]}/preferences")})

    @app.patch(
        path,
        name=f"update_{noun}_preferences",
        parameters={"*": "A preference."},
        summary=f"Set this {noun}'s preferences: {', '.join(CONVERTERS)}.",
    )
    def update(call, store):
        owner = owner_of(call, store, True)
        store.update(owner, preferences=owner["preferences"] | validate(arguments(call), CONVERTERS))


add_routes("membership", "members", "member_id", member_of)
add_routes("user", "users", "user_id", user_of)
add_routes("address", "addresses", "email", address_of)
