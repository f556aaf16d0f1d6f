"""The feature families, and the compiled loops that they share."""
