"""Running an instructor's tests against code that lives in a sandbox."""
