"""Views of Evidence, one module a view."""
