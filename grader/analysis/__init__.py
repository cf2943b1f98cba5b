"""Facts about source code, found without running it."""
