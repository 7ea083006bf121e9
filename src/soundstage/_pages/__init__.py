"""The application's own front end: the pages and assets of a browser recording.

`collecting` finds them among the exchanges, `documents` tells a shell from a page with data in it, and `archive` stores
them. `references` lists what they refer to, for `gaps`. `lookup` chooses what answers a request in an episode, and
`addresses` points its links at that episode.
"""
