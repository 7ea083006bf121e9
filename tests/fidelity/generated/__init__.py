"""Small applications made from a seed, to measure the learner on APIs that nobody has seen.

    schema       what an application holds: five kinds of thing, under one of several vocabularies
    store        what it does, whatever the wire looks like
    queries, envelopes, rest, standards, calls
                 how it is spoken to: a *convention* spells each operation as a request, and its result as an answer
    sessions     the training session and the probe
    application  a seed's recordings, and their comparison

A convention only writes. Nothing here parses a request, so nothing can share a misreading with the learner.
"""
