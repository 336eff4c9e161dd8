"""One reader for each family of image files. `opening` chooses among them."""
