"""Fill the gaps in a pandas DataFrame."""
