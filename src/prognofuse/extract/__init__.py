"""Images and radiotherapy plans to one row of features per patient."""
