"""Who was studied, and how two cohorts differ."""
