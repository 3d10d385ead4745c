"""The study and the benchmarks. Not part of the installed package."""
