"""The risk calculator: a page and a JSON API for one saved model."""
