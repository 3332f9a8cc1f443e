repository: JiazuoYu/MoE-Adapters4CL
commit: 99d3e61cd83499d3d512befedd5d1b520f88ca0a
by_authors: true
compared: The loss of every update and the test logits after each of three tasks, from the same tiny weights, first
  values and batches.
largest_difference: 5.7e-06
departures:
- Only the lines that compute losses and scores were run, on a CPU in single precision, inside a tiny CLIP of open_clip,
  without augmentation and with fixed random draws.
- Their fixed single epoch and 30 warm-up steps were set to 3 and 2. Their adapter's file could not be read, so the
  class used for `ease` served, with their arguments.
- Their loop makes one update more in each task, which raycl does not. It was run; after a finished warm-up its rate
  is zero.
- Their code leaves the router's noise and the training crop on at test time. The noise was switched off, and raycl
  has neither, so that a prediction is not random.
test: tests/methods/authors/towers/test_towers.py
