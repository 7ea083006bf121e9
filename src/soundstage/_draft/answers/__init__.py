"""The status, headers and body that each program answers with."""
