"""Using a saved model on new patients: predict, evaluate, recalibrate."""
