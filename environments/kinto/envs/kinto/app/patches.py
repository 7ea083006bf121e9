"""JSON merge patch (RFC 7396) and JSON patch (RFC 6902)."""

from soundstage import Refuse

from .errors import invalid


def merge_patch(old, changes):
    if not isinstance(changes, dict):
        return changes
    result = dict(old) if isinstance(old, dict) else {}
    for name, value in changes.items():
        if value is None:
            result.pop(name, None)
        else:
            result[name] = merge_patch(result.get(name), value)
    return result


def locate(document, pointer):
    """The container that a pointer leads into, and the key there."""
    if not pointer.startswith(("/data/", "/permissions/")):
        raise ValueError(pointer)
    for step in pointer.split("/")[1:]:
        container, key = document, step.replace("~1", "/").replace("~0", "~")
        if isinstance(container, list):
            key = len(container) if key == "-" else int(key)
            document = container[key] if key < len(container) else None
        else:
            document = container.get(key)
    return container, key


def apply_operation(document, operation):
    word, value = operation["op"], operation.get("value")
    if word in ("move", "copy"):
        source, key = locate(document, operation["from"])
        word, value = "add", source.pop(key) if word == "move" else source[key]
    container, key = locate(document, operation["path"])
    if word in ("remove", "replace") and isinstance(container, dict) and key not in container:
        raise invalid("body", None, f"JSON Patch operation failed: can't {word} a non-existent object '{key}'")
    if word == "add" and isinstance(container, list):
        container.insert(key, value)
    elif word == "add":
        container[key] = value
    elif word == "remove":
        del container[key]
    elif word == "replace":
        container[key] = value
    elif word != "test":
        raise KeyError(word)
    elif (found := container[key]) != value:
        reason = f"{found} ({type(found)}) is not equal to tested value {value} ({type(value)})"
        raise invalid("body", None, f"JSON Patch operation failed: {reason}")


def json_patch(data, permissions, operations):
    """The new data and permissions. Principals are addressed as keys: /permissions/read/account:ines."""
    grants = {name: dict.fromkeys(who) for name, who in permissions.items()}
    document = {"data": data, "permissions": grants}
    try:
        for operation in operations:
            apply_operation(document, operation)
        return document["data"], {name: list(who) for name, who in document["permissions"].items()}
    except (AttributeError, LookupError, TypeError, ValueError):
        raise Refuse("The words for this failing JSON patch are not known.") from None
