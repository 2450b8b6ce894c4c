"""Simulated stars, injections, the experiments of the papers, and their scoring."""
