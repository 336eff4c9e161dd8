"""Files in and out: tables, manifests, images, annotations and HDF5."""
