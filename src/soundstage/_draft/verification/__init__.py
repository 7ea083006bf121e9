"""The starting state, and the replay that keeps only the rules which the recording bears out."""
