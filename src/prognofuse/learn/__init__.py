"""scikit-learn estimators from which the recipes are composed."""
