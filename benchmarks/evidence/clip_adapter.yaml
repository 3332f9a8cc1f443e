repository: srvCodes/clap4clip
commit: 34f0bc80775087f9105834e9f01fa508ce7d31e2
by_authors: false
compared: The losses of all 16 updates in two tasks, and the logits of four test images after each task.
largest_difference: 7.0e-07
departures:
- This is the incremental CLIP-Adapter of CLAP's authors, as CLIP-Adapter's own code has no tasks.
- The parts of their code that train and score, less logging and unused options, ran on the CPU in single precision,
  with the test's weights, batches and random draws, and without augmentation or dropout.
- Their code was given exemplars herded on image features, as raycl's are and as in iCaRL. Its own herding reads
  logits, and its command keeps each class's first images.
test: tests/methods/authors/heads/test_heads.py
