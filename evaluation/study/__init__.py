"""A rerun of the study in arXiv 2403.14687. The experiments are the tests in evaluation/."""
