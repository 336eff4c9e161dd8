"""The table that lists each case's files: reading one, and drafting one from a folder."""
