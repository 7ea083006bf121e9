"""Fetching what a capture does not show from the live application.

Each round of `exploring` learns a model from the calls so far. `forms` finds how each of its reads was sent, `slots`
which entities its arguments name, and `questions` and `doubts` what is worth asking. `plan` keeps the questions that
the model cannot answer or has never had confirmed. `fetching` asks them, to each list's last page.

Invariants: every request is a recorded read with other argument values, passes `safety`, and goes to one origin.
"""
