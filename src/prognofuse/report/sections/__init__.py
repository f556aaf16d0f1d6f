"""Results to blocks of the document, one module for each part of the report."""
