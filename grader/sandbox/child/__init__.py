"""What runs in a student's process. Standard library only."""
