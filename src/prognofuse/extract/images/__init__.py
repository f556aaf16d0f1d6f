"""Reading, converting and outlining three-dimensional images."""
