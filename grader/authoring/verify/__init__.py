"""Checking an assignment before students meet it."""
