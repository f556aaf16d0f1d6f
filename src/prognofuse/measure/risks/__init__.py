"""Measures of predicted risks against what happened."""
