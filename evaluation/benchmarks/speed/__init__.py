"""The speed benchmark: python -m evaluation.benchmarks.speed [section ...]"""
