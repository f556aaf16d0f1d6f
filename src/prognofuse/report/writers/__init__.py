"""One thin writer for each format. None of them computes, rounds or words anything."""
