"""Every feature through each interface, on a small and a large input."""
