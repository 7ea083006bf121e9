"""An environment, described for people and for other tools: the HTML report and the OpenAPI document.

Both start from a `Subject`: what the world declares, what was recorded, and what the recorded calls are seen to do to
the store. Neither looks inside a handler. All that was captured passes through a `Hider`.
"""
