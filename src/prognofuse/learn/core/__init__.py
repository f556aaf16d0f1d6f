"""What the estimators share: their input, inner folds, and export to a model file."""
