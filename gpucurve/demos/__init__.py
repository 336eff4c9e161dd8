"""Studies that need no input."""
