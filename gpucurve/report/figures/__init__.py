"""The figures. They draw what they are given, and fit nothing."""
