"""The inspector's tools, served over MCP."""
