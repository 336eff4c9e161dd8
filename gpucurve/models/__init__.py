"""One fitted classifier: its probability maps, and the tree that a person can read."""
