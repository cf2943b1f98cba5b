"""What people read: each student's feedback, the class report and the closing summary."""
