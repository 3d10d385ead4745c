"""Does inference after `multiple()` cover the truth? Run `python -m evaluation.simulation`."""
