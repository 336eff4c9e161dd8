"""How options are declared, checked and looked up. Each group of options lives with its subject."""
