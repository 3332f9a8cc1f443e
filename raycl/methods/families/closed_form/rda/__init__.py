"""Regularised discriminant analysis. B: batch, N: examples, C: classes, D: feature width, R: rank, G: grid."""
