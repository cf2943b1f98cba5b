"""What a batch folder keeps between runs. It is all data: every page is made from it."""
