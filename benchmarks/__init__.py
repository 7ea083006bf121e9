"""Speed and memory, as ratios measured side by side. `make bench` runs them; docs/benchmarks.md has the method."""
