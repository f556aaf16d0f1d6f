"""Further readings of a region: a second reader's outline, and perturbed ones."""
