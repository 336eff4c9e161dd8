"""The files that gpucurve writes, each of which is either whole or absent."""
