"""Preparing a bundle for an author, the commands at their desk, and running a coding agent there."""
