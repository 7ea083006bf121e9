"""A stand-in in a test suite. pytest loads `plugin` in every run, so the rest is imported on use."""
