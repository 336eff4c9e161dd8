"""One row for each case, which describes how its nuclei are arranged."""
