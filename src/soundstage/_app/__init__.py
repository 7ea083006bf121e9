"""The Python kind of handler, and what authors import."""
