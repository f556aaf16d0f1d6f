"""The prose of the paper, and its checklist."""
