"""How far a stand-in agrees with the real application.

A *probe* is a recording that the stand-in did not learn from. Its calls go, in order, to one episode. Where two runs
of the probe gave the same value, the stand-in owes that value. Where they differ, the value was *generated* (an id, a
clock), and the stand-in owes one of the same form. That is the value's *counterpart*, and later requests carry it.
"""
