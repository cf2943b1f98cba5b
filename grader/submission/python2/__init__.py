"""Telling Python 2 from Python 3, and giving it its own meaning."""
