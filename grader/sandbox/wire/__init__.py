"""What crosses between the judge and a student's process."""
