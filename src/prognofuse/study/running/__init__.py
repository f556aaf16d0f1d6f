"""Doing the fits, keeping each as it finishes, and guarding the results folder."""
