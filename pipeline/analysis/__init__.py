"""Looking at finished runs: comparisons, charts and the report."""
