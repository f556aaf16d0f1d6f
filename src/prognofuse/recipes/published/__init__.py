"""The recipes that follow a published method."""
