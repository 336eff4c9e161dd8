"""Time everything that users call, beside what they would otherwise write."""
