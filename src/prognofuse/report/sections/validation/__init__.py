"""Who was studied, and how the models did."""
