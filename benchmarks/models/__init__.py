"""Recipes and peers on the public cohorts: `python -m benchmarks.models --help`."""
