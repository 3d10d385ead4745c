"""Look at gaps, make gaps, and score fills."""
