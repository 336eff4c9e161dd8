"""The sentences and tables of a report, as plain text."""
