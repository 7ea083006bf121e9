"""How far a stand-in agrees with the real application: the one comparison behind `check`, `compare` and `verify`.

Recorded calls go, in order, to an episode. Where two real runs gave the same value, the stand-in owes that value. Where
they differ, the value was *generated* (an id, a clock), and the stand-in owes one of the same form. That is the value's
*counterpart*, and later requests carry it. With one real run, what is generated is guessed.

A *probe* is a recording that the stand-in did not learn from.
"""
