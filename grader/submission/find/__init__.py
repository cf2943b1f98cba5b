"""Which of the files handed in are graded, once they are unpacked."""
