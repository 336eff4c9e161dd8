"""C-SVMs with a linear or an RBF kernel, one class against one."""
