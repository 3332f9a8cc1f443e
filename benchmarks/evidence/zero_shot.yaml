repository: srvCodes/clap4clip
commit: 34f0bc80775087f9105834e9f01fa508ce7d31e2
by_authors: false
compared: The logits of four test images after each of two tasks, with one template and with three.
largest_difference: 6.8e-07
departures:
- This is the Continual-CLIP baseline of CLAP's authors, which also takes several templates.
- The parts of their code that fit and score, less logging and unused options, ran on the CPU, on the test's features.
test: tests/methods/authors/heads/test_heads.py
