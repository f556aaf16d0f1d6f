"""Front ends in the browser."""
