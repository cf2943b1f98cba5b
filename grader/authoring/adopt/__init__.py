"""`grader new --from`: taking in an existing Gradescope autograder."""
