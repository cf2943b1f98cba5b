"""Stands in, while grading, for the package that runs CodeSkulptor programs on a desktop."""
