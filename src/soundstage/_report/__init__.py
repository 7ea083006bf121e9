"""Documents about a model: the HTML report and OpenAPI."""
