"""Tools for the author of an assignment: starting, checking and shipping it."""
