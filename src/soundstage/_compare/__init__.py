"""Agreement between a stand-in and what the real application answered."""
