"""From a grid of cells to a table: its header, and which rows are patients."""
