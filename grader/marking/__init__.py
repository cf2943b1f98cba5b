"""Marking by hand: the local page of `grader mark`. The marks are kept by `classroom.store`."""
