"""What is predicted: `Outcome` and `Target`, and one module for each kind of outcome."""
