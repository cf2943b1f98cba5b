"""Finding the student's mistake and its line, with no hints. See docs/diagnosis.md."""
