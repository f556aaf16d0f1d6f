"""A study: its settings, its splits, running and resuming its folds, and its folder."""
