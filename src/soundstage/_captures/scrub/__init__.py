"""Copying captures without their secrets.

`loading` gives any capture as a HAR document, and `fields` visits each piece of text in it. `scrubbing` goes over them
twice: once to collect what `findings` calls secret, and once to put `stand_ins` in their place, wherever they appear.
"""
