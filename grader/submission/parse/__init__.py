"""Making a student's file compile, or saying why it does not."""
