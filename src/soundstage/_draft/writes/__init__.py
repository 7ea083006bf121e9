"""What each write creates, sets and deletes."""
