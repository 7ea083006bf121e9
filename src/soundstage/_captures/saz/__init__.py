"""Fiddler session archives."""
