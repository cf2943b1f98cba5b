"""gradescope-utils' own runner, as its documentation uses it. Run in a submission's folder."""

import os
import sys
import unittest

from gradescope_utils.autograder_utils.json_test_runner import JSONTestRunner

sys.path.insert(0, os.getcwd())
suite = unittest.defaultTestLoader.discover(
    os.path.join(os.path.dirname(__file__), "assignments", "baseline")
)
with open("results.json", "w") as results:
    JSONTestRunner(stream=results).run(suite)
