"""Rules that read the student's source. They return findings; grading makes rows of them."""
