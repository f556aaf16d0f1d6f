"""Who was studied, and how well their features were measured."""
