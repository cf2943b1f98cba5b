"""Which submissions share code that is unusual to share. It is evidence, and changes no score."""
