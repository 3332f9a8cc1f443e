"""`strata`: raycl's own head on the class tokens of several blocks."""
