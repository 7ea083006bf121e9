"""For tests that record a few calls, and assert the answers to others."""


def answer(episode, method, target, sent=None, **headers):
    """The status and body of an answer that came from the state."""
    spelled = {name.replace("_", "-"): value for name, value in headers.items()}
    reply = episode.request(method, target, json=sent, headers=spelled)
    assert reply.source == "state", reply.body
    return reply.status, reply.body


def is_refused(episode, method, target, sent=None):
    reply = episode.request(method, target, json=sent)
    return (reply.status, reply.source) == (501, "refused")


def table(fields, *rows):
    return [dict(zip(fields.split(), row, strict=True)) for row in rows]
