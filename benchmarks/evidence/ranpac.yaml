repository: RanPAC/RanPAC
commit: 698e00ccf6982e0cbdb849fe95c6446eabfa61ec
by_authors: true
compared: The logits of four test images after each of two tasks, each with its own choice of ridge, for 24 and
  for 200 random features.
largest_difference: 0.00011
departures:
- The parts of their code that fit and score, less logging and unused options, ran on the CPU, on the test's features.
- raycl has their row without first-task tuning.
- Their code solves in single precision and raycl in double. raycl does not try ridges so small that the rounding
  of the stored Gram matrix would outweigh them.
- raycl multiplies the scores by the logit scale, so that they can be read as probabilities.
test: tests/methods/authors/heads/test_heads.py
