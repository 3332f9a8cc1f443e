repository: RanPAC/RanPAC
commit: 698e00ccf6982e0cbdb849fe95c6446eabfa61ec
by_authors: false
compared: The logits of four test images after each of two tasks.
largest_difference: 2.8e-07
departures:
- This is RanPAC's row of class means, which follows SimpleCIL.
- The parts of their code that fit and score, less logging and unused options, ran on the CPU, on the test's features.
- raycl multiplies the cosines by the logit scale, so that they can be read as probabilities.
test: tests/methods/authors/heads/test_heads.py
