"""Stands in for urllib.request while grading: every address holds no bytes."""

import io


class Request:
    def __init__(self, url, *args, **kwargs):
        self.full_url = url


def urlopen(url, *args, **kwargs):
    return io.BytesIO()
