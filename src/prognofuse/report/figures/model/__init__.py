"""What a model learnt, and how it was fitted."""
