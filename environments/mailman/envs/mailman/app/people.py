"""Users and their addresses."""

from email.utils import formataddr

from .main import app
from .rest import (
    PAGING,
    arguments,
    boolean,
    collection,
    created,
    email_address,
    error,
    found,
    is_email,
    like,
    link,
    now,
    tagged,
    validate,
)

USER_ID = {"user_id": "The user's id, or any of their email addresses."}
CRYPT_ALPHABET = "./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"


def new_id(store):
    return str(store.uuid()).replace("-", "")


def password_hash(store):
    return f"$6$rounds=656000${store.token(16, CRYPT_ALPHABET)}${store.token(86, CRYPT_ALPHABET)}"


def add_user(call, store, display_name):
    return store.create(
        "user",
        user_id=new_id(store),
        display_name=display_name,
        created_on=now(call),
        password=None,
        is_server_owner=False,
        preferred_address=None,
        preferences={},
    )


def add_address(call, store, email, display_name, user=None):
    return store.create(
        "address",
        email=email.lower(),
        original_email=email,
        display_name=display_name,
        registered_on=now(call),
        verified_on=None,
        user=user,
        preferences={},
    )


def ensure_address(call, store, email, display_name=""):
    return store.get("address", email.lower()) or add_address(call, store, email, display_name)


def ensure_user(call, store, email, display_name=""):
    """Give the address, after making it and a user for it as needed."""
    address = ensure_address(call, store, email, display_name)
    if address["user"] is None:
        address = store.update(address, user=add_user(call, store, display_name or address["display_name"]))
    return address


def user_of(call, store, parent=False):
    name = call.path["user_id"]
    if "@" not in name:
        return found(store.get("user", name.replace("-", "").lower()), parent)
    address = store.get("address", name.lower())
    return found(store.follow(address, "user") if address else None, parent)


def address_of(call, store, parent=False):
    return found(store.get("address", call.path["email"].lower()), parent)


def filled(row, *names):
    return {name: row[name] for name in names if row[name]}


def user_view(call, user):
    view = {name: user[name] for name in ("created_on", "is_server_owner", "user_id")}
    return view | {"self_link": link(call, f"users/{user['user_id']}")} | filled(user, "password", "display_name")


def computed_etag(body):
    return tagged({name: value for name, value in body.items() if name != "http_etag"})["http_etag"]


@app.start
def load_user_etags(recorded, store):
    """A user's etag hashes the real password hash, of which the recordings hold only a dummy. So it cannot be
    computed: note which etag goes with which content. Changed content gets a computed one, of the same form."""
    for template in ("/3.1/users", "/3.1/users/find"):
        for call in recorded.reads(template):
            for body in (call.json, *call.json.get("entries", [])):
                store.put("etag", {"computed": computed_etag(body), "real": body["http_etag"]})


def with_known_etag(store, body):
    etag = computed_etag(body)
    known = store.get("etag", etag)
    return body | {"http_etag": known["real"] if known else etag}


def user_page(call, store, users):
    body = collection(call, users, lambda row: user_view(call, row))
    if "entries" in body:
        body["entries"] = [with_known_etag(store, each) for each in body["entries"]]
    return with_known_etag(store, body)


def address_view(call, address):
    view = filled(address, "email", "original_email", "registered_on", "display_name", "verified_on")
    view["self_link"] = link(call, f"addresses/{address['email']}")
    if address["user"]:
        view["user"] = link(call, f"users/{address['user']}")
    return view


@app.get("/3.1/users", parameters=PAGING, ignore=["*"])
def list_users(call, store):
    """List users, oldest first."""
    return user_page(call, store, store.find("user"))


@app.get("/3.1/owners", parameters=PAGING, ignore=["*"])
def list_server_owners(call, store):
    """List the users who are server owners."""
    owners = store.find("user").where(lambda user: user["is_server_owner"])
    return user_page(call, store, owners)


@app.get("/3.1/users/find", parameters=PAGING)
def find_users(call, store):
    """Find users whose name, or one of whose addresses or its name, contains `q`."""
    pattern = "%" + validate(arguments(call), {"q": str, "count": int, "page": int}, ["q"])["q"] + "%"

    def matches(user):  # A join: a user without addresses is never found.
        return any(
            like(pattern, text)
            for address in store.find("address", user=user["user_id"])
            for text in (user["display_name"], address["display_name"], address["email"])
        )

    return user_page(call, store, store.find("user").where(matches))


@app.get("/3.1/users/{user_id}", parameters=USER_ID, ignore=["*"])
def get_user(call, store):
    """Read a user."""
    return with_known_etag(store, user_view(call, user_of(call, store)))


def register(call, store, email, display_name):
    if not is_email(email):
        raise error(400, f"Invalid email address {email}")
    address = store.get("address", email.lower())
    if address and address["user"]:
        raise error(400, f"User already exists: {address['original_email']}")
    return store.follow(ensure_user(call, store, email, display_name), "user")


@app.post("/3.1/users")
def create_user(call, store):
    """Create a user with the unverified address `email`. Optional: `display_name`, `password`, `is_server_owner`."""
    converters = {"email": str, "display_name": str, "password": str, "is_server_owner": boolean}
    values = validate(arguments(call), converters, ["email"], prefix="Invalid email address ")
    if not values["email"]:  # An empty email makes a user without an address.
        user = add_user(call, store, values.get("display_name", ""))
    else:
        user = register(call, store, values["email"], values.get("display_name", ""))
    store.update(user, password=password_hash(store), is_server_owner=values.get("is_server_owner", False))
    return created(call, f"users/{user['user_id']}")


@app.patch("/3.1/users/{user_id}", parameters=USER_ID)
def update_user(call, store):
    """Change a user's `display_name`, `is_server_owner` or `cleartext_password`. Addresses keep their own names."""
    user, values = user_of(call, store), arguments(call)
    converters = {"display_name": str, "is_server_owner": boolean, "cleartext_password": str}
    for name in values:
        if name not in converters:
            raise error(400, f"Unknown attribute: {name}")
    values = validate(values, converters)
    if values.pop("cleartext_password", None) is not None:
        values["password"] = password_hash(store)
    store.update(user, values)


@app.delete("/3.1/users/{user_id}", parameters=USER_ID, ignore=["*"])
def delete_user(call, store):
    """Delete a user, with their addresses and memberships."""
    store.delete(user_of(call, store))


@app.get("/3.1/users/{user_id}/addresses", parameters=USER_ID | PAGING, ignore=["*"])
def list_user_addresses(call, store):
    """List a user's addresses."""
    addresses = store.find("address", user=user_of(call, store, True)["user_id"])
    return collection(
        call, sorted(addresses, key=lambda row: row["original_email"]), lambda row: address_view(call, row)
    )


@app.post("/3.1/users/{user_id}/addresses", parameters=USER_ID)
def add_user_address(call, store):
    """Give a user another, unverified address `email`, with an optional `display_name`."""
    user = user_of(call, store, True)
    values = validate(arguments(call), {"email": str, "display_name": str, "absorb_existing": boolean}, ["email"])
    if not is_email(values["email"]):
        raise error(400, "Invalid email address")
    address = ensure_address(call, store, values["email"], values.get("display_name", ""))
    if address["user"] and values.get("absorb_existing"):
        call.refuse("Merging users is not modelled.")
    if address["user"]:  # Even when it is this user's.
        raise error(400, "Address belongs to other user")
    store.update(address, user=user)
    return created(call, f"addresses/{address['email']}")


@app.get("/3.1/users/{user_id}/preferred_address", parameters=USER_ID, ignore=["*"])
def get_preferred_address(call, store):
    """Read a user's preferred address: 404 if there is none."""
    email = user_of(call, store, True)["preferred_address"]
    return tagged(address_view(call, found(store.get("address", email) if email else None)))


@app.post("/3.1/users/{user_id}/preferred_address", parameters=USER_ID)
def set_preferred_address(call, store):
    """Make `email`, a verified address of the user, their preferred one."""
    user = user_of(call, store, True)
    email = validate(arguments(call), {"email": email_address}, ["email"])["email"]
    address = store.get("address", email.lower())
    if address is None:
        raise error(400, f"Address does not exist: {email}")
    if not address["verified_on"]:
        raise error(400, f"{email} must be verified before setting as primary")
    if address["user"] not in (None, user["user_id"]):
        raise error(400, formataddr((address["display_name"], address["email"])))
    store.update(address, user=user)
    for member in store.find("member", email=user["preferred_address"] or "", subscription_mode="as_user"):
        store.update(member, email=address)
    store.update(user, preferred_address=address["email"])
    return created(call, f"addresses/{address['email']}")


@app.get("/3.1/addresses", parameters=PAGING, ignore=["*"])
def list_addresses(call, store):
    """List all addresses, alphabetically. Only verified ones have `verified_on`."""
    addresses = sorted(store.find("address"), key=lambda row: row["original_email"])
    return collection(call, addresses, lambda row: address_view(call, row))


@app.get("/3.1/addresses/{email}", ignore=["*"])
def get_address(call, store):
    """Read an address. Only a verified one has `verified_on`."""
    return tagged(address_view(call, address_of(call, store)))


@app.get("/3.1/addresses/{email}/user", ignore=["*"])
def get_address_user(call, store):
    """Read the user who has this address."""
    return with_known_etag(store, user_view(call, found(store.follow(address_of(call, store, True), "user"))))


@app.delete("/3.1/addresses/{email}", ignore=["*"])
def delete_address(call, store):
    """Delete an address and its memberships. Its user stays."""
    store.delete(address_of(call, store))


@app.post("/3.1/addresses/{email}/verify", ignore=["*"])
def verify_address(call, store):
    """Mark an address as verified."""
    address = address_of(call, store, True)
    store.update(address, verified_on=address["verified_on"] or now(call))


@app.post("/3.1/addresses/{email}/unverify", ignore=["*"])
def unverify_address(call, store):
    """Mark an address as not verified."""
    store.update(address_of(call, store, True), verified_on=None)
