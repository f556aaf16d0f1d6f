"""Benchmarks of time to event."""
