"""Which entities each call named, created, changed and deleted, and the state around it."""
