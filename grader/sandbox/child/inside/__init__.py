"""Running an existing suite in the sandbox, on real unittest or pytest, beside student code."""
