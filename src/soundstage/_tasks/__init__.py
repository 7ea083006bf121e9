"""Tasks generated from a model, and their rewards."""
