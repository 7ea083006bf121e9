"""What holds of every entity of a type at every moment."""
