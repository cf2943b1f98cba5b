"""Stands in for CodeSkulptor's own module while grading."""


def file2url(filename):
    return filename


def set_timeout(seconds):
    pass
