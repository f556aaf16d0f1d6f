"""The leakage audit. It is the only place where a model is fitted invalidly."""
