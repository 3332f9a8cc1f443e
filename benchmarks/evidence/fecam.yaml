repository: dipamgoswami/FeCAM
commit: ed846152e52153b643c09e41e277a82296565c5f
by_authors: true
compared: The distances of four test images to each class after each of two tasks, with their shrinkage and with
  a stronger one.
largest_difference: 6.5e-07
departures:
- The parts of their code that fit and score, less logging and unused options, ran on the CPU, on the test's features.
- This is their script for a pretrained ViT. Its two shrinkage constants were made settable.
- raycl divides the distances by a fitted temperature, which changes no prediction, so they were compared up to
  one factor.
- On few images raycl's default shrinkage is stronger than theirs, as a covariance of few images is mostly noise.
  The comparison sets both alike.
test: tests/methods/authors/heads/test_heads.py
