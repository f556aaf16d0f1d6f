"""Which patients train, and which are tested."""
