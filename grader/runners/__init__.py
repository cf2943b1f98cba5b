"""Finding an assignment's tests and running them, inside the sandbox or outside."""
