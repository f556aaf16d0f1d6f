"""A page as a file. The same page gives the same bytes, and no file needs a font of the reader."""
