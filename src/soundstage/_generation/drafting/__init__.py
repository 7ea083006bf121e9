"""Drafting calls that nobody recorded, from the model alone. Varied states and generated tasks both start here.

A draft is only a proposal: whoever asks for one runs it, and looks at what it did.
"""
