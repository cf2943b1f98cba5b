"""An autograder for Python assignments. Every submodule is internal."""

__version__ = "1.0.0"
