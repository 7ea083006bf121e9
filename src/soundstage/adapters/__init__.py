"""Optional framework adapters. Each imports its framework only on use."""
