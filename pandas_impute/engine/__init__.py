"""The algorithms, on plain arrays: NaN marks a gap and categories are codes."""
