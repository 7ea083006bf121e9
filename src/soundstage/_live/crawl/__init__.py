"""Reading all that an application holds, for the survey.

`patterns` turns recorded reads into requests with holes for keys, `explore.sources` finds the answers that fill those
holes, and `crawler` follows keys, links and pages until no answer shows anything new. None of it needs the learner to
have understood the API.
"""
