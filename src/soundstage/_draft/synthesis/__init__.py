"""The search for an expression or a sort order that fits every example."""
