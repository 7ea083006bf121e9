"""The Waterline models: their attributes, in the order in which the application declares them."""


def attribute(kind, **options):
    return {"type": kind, **options}


def belongs_to(model, **options):
    return {"type": "number", "model": model, **options}


def has_many(model, via):
    return {"collection": model, "via": via}


COMMON = {
    "createdAt": attribute("number", stamp="autoCreatedAt"),
    "updatedAt": attribute("number", stamp="autoUpdatedAt"),
    "id": attribute("number", unique=True),
}
NAME = attribute("string", required=True)
EMAIL = attribute("string", required=True, unique=True, isEmail=True)

MODELS = {
    "owner": COMMON
    | {
        "name": NAME,
        "email": EMAIL,
        "phone": attribute("string"),
        "verified": attribute("boolean"),
        "properties": has_many("property", "owner"),
    },
    "guest": COMMON
    | {
        "name": NAME,
        "email": EMAIL,
        "country": attribute("string", allowNull=True),
        "preferences": attribute("json"),
        "bookings": has_many("booking", "guest"),
    },
    "amenity": COMMON
    | {
        "name": attribute("string", required=True, unique=True),
        "category": attribute("string", defaultsTo="general"),
        "properties": has_many("property", "amenities"),
    },
    "property": COMMON
    | {
        "title": NAME,
        "city": NAME,
        "kind": attribute("string", defaultsTo="flat", isIn=("flat", "house", "studio", "cabin")),
        "bedrooms": attribute("number", defaultsTo=1),
        "nightlyRate": attribute("number", required=True, min=1),
        "listed": attribute("boolean", defaultsTo=True),
        "description": attribute("string"),
        "owner": belongs_to("owner"),
        "amenities": has_many("amenity", "properties"),
        "bookings": has_many("booking", "property"),
    },
    "booking": COMMON
    | {
        "checkIn": attribute("string", required=True),
        "nights": attribute("number", required=True, min=1),
        "people": attribute("number", defaultsTo=2),
        "status": attribute("string", defaultsTo="pending", isIn=("pending", "confirmed", "cancelled")),
        "note": attribute("string"),
        "property": belongs_to("property", required=True),
        "guest": belongs_to("guest"),
    },
}


def columns(model):
    """The attributes that a row itself holds."""
    return [name for name, spec in MODELS[model].items() if "collection" not in spec]


def associations(model):
    return [name for name, spec in MODELS[model].items() if "collection" in spec or "model" in spec]


def back_link(spec):
    """The attribute at the other end of a collection."""
    return MODELS[spec["collection"]][spec["via"]]


def is_many_to_many(spec):
    return "collection" in back_link(spec)
