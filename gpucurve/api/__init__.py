"""The public functions, one to a file. The command line calls the same ones."""
