"""Text files of any length, read a block of rows at a time. Their cells wait on disk."""
