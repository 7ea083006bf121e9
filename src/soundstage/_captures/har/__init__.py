"""HTTP Archive files: plain, gzipped, or zipped with their bodies as Playwright writes them."""
