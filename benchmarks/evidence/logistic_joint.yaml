repository: scikit-learn/scikit-learn
commit: 1.9.1
by_authors: false
compared: The logits of four test images after each of two tasks, against LogisticRegression fitted to all data
  so far, on projected and on unprojected features.
largest_difference: 0.0001
departures:
- scikit-learn's C was set to raycl's `c` divided by the features' total variance.
- The logits were centred, as a term that all classes share is free.
- What difference remains is where each solver stops.
test: tests/methods/authors/heads/test_heads.py
