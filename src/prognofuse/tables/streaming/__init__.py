"""Text files, read a block of rows at a time. Most of a long one's cells may wait on disk."""
