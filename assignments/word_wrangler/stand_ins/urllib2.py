"""Stands in for Python 2's urllib2 while grading: every address holds an empty text."""

import io

URLError = HTTPError = OSError


def urlopen(url, *args, **kwargs):
    return io.StringIO()
