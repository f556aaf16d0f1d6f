"""Steps that a view passes through before any recipe sees it."""
