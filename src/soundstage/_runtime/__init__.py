"""The store, the interpreter and episodes. No I/O, no wall clock and no randomness."""
