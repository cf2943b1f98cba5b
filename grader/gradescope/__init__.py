"""One run in Gradescope's container: a supervisor that cannot fail, and the grading it watches."""
