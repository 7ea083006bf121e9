"""Scripted browser recordings: `schema` and `checking` read a scenario, and `running` turns it into Evidence."""
