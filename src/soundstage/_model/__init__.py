"""What was learned about an application, as plain data with a versioned file form."""
