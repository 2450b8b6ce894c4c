"""Kepler transit depths and planet radii by functional empirical Bayes."""

__version__ = "0.1.0"
