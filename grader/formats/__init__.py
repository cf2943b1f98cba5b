"""A Report as Gradescope's JSON, as terminal text and as a web page."""
