"""The same patient under two ids: exact copies of a row, and near ones."""
