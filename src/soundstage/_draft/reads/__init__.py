"""How each list filters, sorts and pages, and which collections are known in full."""
