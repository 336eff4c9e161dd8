"""Read images, masks and outlines, put them on one grid, and write probability maps."""
