"""Exchanges to model, one pass a module."""
