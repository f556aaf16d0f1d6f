"""How `predict` and `evaluate` judge new patients, measured where the truth is known."""
