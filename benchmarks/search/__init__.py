"""Benchmarks of the forest, the swarm search, the networks and the optimisers."""
