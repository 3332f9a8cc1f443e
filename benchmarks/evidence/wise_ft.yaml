repository: Thunderbeee/ZSCL
commit: 08c6ef675f8df058a3e27ffdc4e872afd65b12fd
by_authors: false
compared: The loss of every update and the test logits after each of three tasks, from the same tiny weights, first
  values and batches.
largest_difference: 1.8e-05
departures:
- Only the lines that compute losses and scores were run, on a CPU in single precision, inside a tiny CLIP of open_clip,
  without augmentation and with fixed random draws.
- WiSE-FT's authors tune on one task. This is the continual form in ZSCL's code, with each of its two anchors.
- That code knows the task at test time. Its model was scored among all seen classes, as raycl's is.
- Their loop makes one update more in each task, which raycl does not. It was run; after a finished warm-up its rate
  is zero.
test: tests/methods/authors/towers/test_towers.py
