repository: Thunderbeee/ZSCL
commit: 48658d4f23f59d9514ad4ee2269f4b810268f146
by_authors: true
compared: The loss of every update and the test probabilities after each of three tasks, from the same tiny weights,
  first values and batches.
largest_difference: 2.3e-05
departures:
- Only the lines that compute losses and scores were run, on a CPU in single precision, inside a tiny CLIP of open_clip,
  without augmentation and with fixed random draws.
- Their fixed single epoch and 30 warm-up steps were set to 3 and 2, and four images and five captions stood in for
  Conceptual Captions.
- Their loop makes one update more in each task, which raycl does not. It was run; after a finished warm-up its rate
  is zero. If a snapshot for the weight average falls on it, theirs has one snapshot more.
- Their code crops test images at random, and raycl does not.
test: tests/methods/authors/towers/test_towers.py
