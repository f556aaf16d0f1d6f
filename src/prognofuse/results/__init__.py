"""The content of results.json, and everything that computes it."""
