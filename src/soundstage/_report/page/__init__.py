"""The report: one HTML file that asks for nothing else. Only the timeline and the bodies need its script."""
