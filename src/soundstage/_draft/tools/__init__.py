"""Each operation as a tool: its parameters and its description."""
