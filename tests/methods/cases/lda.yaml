# The default of a full-size benchmark.
small: {shrinkage: 0.01}
