"""Grading a whole class: LMS exports in, gradebooks and a class report out."""
