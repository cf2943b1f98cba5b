"""The data that every other folder shares: assignments, courses and reports."""
