"""Charts, from numbers to files.

A `Sheet` of `Plot`s is laid out once, as a `Page` of shapes, which each of `formats` writes.
"""
