"""What only a study with follow-up has."""
