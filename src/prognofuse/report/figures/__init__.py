"""Plots. Each function takes finished numbers and labels, and returns a `drawing` sheet."""
