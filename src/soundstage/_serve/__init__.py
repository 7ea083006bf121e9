"""The ASGI applications: a served environment, and the analysis tools."""
