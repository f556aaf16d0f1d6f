"""Cells that stand for numbers: as people write them, as percentages, durations, dates or codes."""
