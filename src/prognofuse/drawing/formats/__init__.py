"""A page as a file. No file needs a font of the reader.

The same page gives the same bytes, though in another thread ISA-L may pack its pixels differently.
"""
