"""Readers for recorded traffic. Each format becomes Evidence, and Evidence becomes exchanges."""
