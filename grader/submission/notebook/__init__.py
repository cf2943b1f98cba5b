"""Jupyter notebooks, and the scripts that are exported from them, as plain Python."""
