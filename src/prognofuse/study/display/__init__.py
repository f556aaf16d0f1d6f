"""A study in a terminal or notebook: its summaries, and a listener that shows its progress."""
