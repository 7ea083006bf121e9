"""When a call fails and in which words, and when it is refused because it might."""
