"""Stands in for CodeSkulptor's window library, which no graded function needs."""
