repository: scikit-learn/scikit-learn
commit: 1.9.1
by_authors: false
compared: The logits of four test images after each of two tasks, against LinearDiscriminantAnalysis fitted to all
  data so far.
largest_difference: 9.9e-06
departures:
- The code of Deep Streaming LDA was not run. Its running covariance depends on the order of the images, and raycl's
  does not.
- scikit-learn mixes the covariance with a multiple of the identity, and raycl adds one. Its shrinkage and its scores
  were converted.
- raycl's logits are log-densities, which differ from linear scores by a term that all classes share, so both were
  centred.
test: tests/methods/authors/heads/test_heads.py
