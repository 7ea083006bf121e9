"""Episodes, dispatch and the handler seam. Nothing here does I/O, reads a clock or draws a random number."""
