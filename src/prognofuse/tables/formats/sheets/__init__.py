"""Workbooks: their cells, and what their files say about the cells."""
