"""Tables of rows: a starting state that episodes share, each episode's overlay on it, and both as JSON."""
