# The default of a full-size benchmark.
small: {gamma_1: 1}
