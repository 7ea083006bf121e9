"""Calls that nobody recorded, drawn from recorded calls and from what real answers show.

The stand-in has no say in them, so a draft and an app meet the same calls, and neither can flatter itself.
"""
