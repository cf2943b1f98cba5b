"""A student's tests in one process and the code that they test in another, as if in one."""
