"""Kinto's error bodies."""

from soundstage import Fail


def error(status, errno, title, headers=None, **more):
    return Fail(status, {"code": status, "errno": errno, "error": title, **more}, headers or {})


def problem(location, name, description):
    return {"location": location, "name": name, "description": description}


def invalid_all(problems, status=400):
    """The message tells the first problem, and names its field unless the description happens to contain the name."""
    location, name, description = problems[0].values()
    if name is None:
        message = f"{location}: {description}"
    elif str(name) in description:
        message = description
    else:
        message = f"{name} in {location}: {description}"
    return error(status, 107, "Invalid parameters", message=message, details=problems)


def invalid(location, name, description, status=400):
    return invalid_all([problem(location, name, description)], status)


def denied(call):
    if call.caller is None:
        return error(401, 104, "Unauthorized", message="Please authenticate yourself to use this endpoint.")
    return error(403, 121, "Forbidden", message="This user cannot access this resource.")


def missing(kind, key, errno=110):
    return error(404, errno, "Not Found", details={"id": key, "resource_name": kind})


def modified_meanwhile(headers, existing):
    more = {"details": {"existing": existing}} if existing else {}
    return error(412, 114, "Precondition Failed", headers, message="Resource was modified meanwhile", **more)
