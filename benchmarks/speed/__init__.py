"""How long whole commands take, on generated tables."""
