"""An environment, described for people and for other tools: the HTML report and the OpenAPI document.

Both start from a `subject`, say rules in the same `words`, and pass all that was captured through `hiding`.
"""
