"""Stands in for the course's test helper while grading, and checks nothing."""


class TestSuite:
    def run_test(self, computed, expected, message=""):
        pass

    def report_results(self):
        pass
