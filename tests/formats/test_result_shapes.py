"""A result is checked by its shape, which has to be valid exactly when the result is."""

import json

import pytest
from jsonschema import Draft7Validator

from grader.formats.gradescope import SCHEMA, serialised

VALUES = [0, -1.5, True, None, "", "passed", "x" * 100_001, ["a"], ["a", 1], {"a": 1}]


def test_a_remembered_shape_hides_no_invalid_result():
    schema = json.loads(SCHEMA.read_bytes())
    keys = schema["properties"]
    results = [{"score": 1, key: value} for key in (*keys, "other") for value in VALUES]
    for part, usual in ("tests", {"name": "a"}), ("leaderboard", {"name": "a", "value": 1}):
        rows = (usual | {key: each} for key in keys[part]["items"]["properties"] for each in VALUES)
        results += [{"score": 1, part: [usual, row]} for row in rows]
    for each in results:
        if Draft7Validator(schema).is_valid(each):
            assert json.loads(serialised(each)) == each
        else:
            with pytest.raises(ValueError, match="invalid results"):
                serialised(each)
