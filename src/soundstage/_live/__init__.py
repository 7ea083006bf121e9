"""Making recordings, and making them safe to share.

A *source* (`proxy`, `browser`) watches live traffic and hands each finished `Call` to a `Recorder`, which writes it to
a `journal` at once and keeps a `tally`. `session` runs a source until the user stops it. `scenario` drives the browser
from a script instead. `explore` adds the reads that a finished capture lacks, and `scrub` replaces its secrets.
"""
