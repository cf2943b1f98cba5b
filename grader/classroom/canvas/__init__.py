"""Fetching a class from Canvas, and sending its grades back, with the instructor's own token."""
