"""Tasks that nobody wrote, made from the recorded calls and from what calls are seen to do to the store."""
