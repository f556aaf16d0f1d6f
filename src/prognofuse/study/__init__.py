"""A study. Every front end calls the same four functions: `inspect`, `review`, `run`, `status`."""
