"""The patients and their tables."""
