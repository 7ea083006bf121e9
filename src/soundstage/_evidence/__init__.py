"""Evidence: the envelope around every result, its canonical JSON and its content id."""
