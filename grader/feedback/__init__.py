"""From a test's result to words for a student. Nothing here runs code."""
