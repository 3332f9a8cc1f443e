repository: linghan1997/Regression-based-Analytic-Incremental-Learning
commit: a0ecaef0bd43cd411872991557cef85f58bd0266
by_authors: true
compared: The scores of four test images among learned and future classes after each of two tasks, in the primal
  and the dual form.
largest_difference: 6.4e-05
departures:
- The parts of their code that fit and score, less logging and unused options, ran on the CPU, on the test's features.
- Their width of 512 became the test's, and np.mat, which NumPy has removed, became np.asmatrix.
- Their code updates an inverse in single precision. raycl keeps sums in double precision and solves afresh.
- Their code crops training images at random. raycl reads stored plain features, and their code was given those.
- raycl multiplies the scores by the logit scale, so that they can be read as probabilities.
test: tests/methods/authors/heads/test_heads.py
