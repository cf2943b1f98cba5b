"""Lets plain `pytest` run a suite against its reference."""
