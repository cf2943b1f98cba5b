"""What a test calls when it runs outside the sandbox."""
