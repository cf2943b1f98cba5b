"""The zip that students download."""
