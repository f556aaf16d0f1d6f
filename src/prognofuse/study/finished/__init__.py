"""A study that has run: its result, its headline, its redrawing and its like."""
