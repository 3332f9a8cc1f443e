repository: srvCodes/clap4clip
commit: b4d2e2274ee5246c5efa1dca4084cb6db0601ac6
by_authors: true
compared: The losses of all 16 updates in two tasks, and the logits of four test images after each task.
largest_difference: 3.1e-06
departures:
- The parts of their code that train and score, less logging and unused options, ran on the CPU in single precision,
  with the test's weights, batches and random draws, and without augmentation or dropout.
- The lines in which their file for CoOp differs from their plain CLAP were put into the copy of that.
- Their number of attention heads, the width / 64, was fixed at its value of 8 for ViT-B/16, which raycl has on
  every backbone.
- In a warm-up of W updates, their update i has i / (W + 1) of the rate and raycl's has i / W, which matters only
  when W is small. Their code was given raycl's ramp.
- raycl's defaults are the paper's batch of 64, rate of 0.001 and one epoch of warm-up. Their command has a batch
  of 32, multiplies the rate by batch / 20, and warms up for 30% of the updates. The comparison sets these alike.
- Their code was given exemplars herded on image features, as raycl's are and as in iCaRL. Its own herding reads
  logits, and its command keeps each class's first images.
- 'By default raycl attends to the exemplars'' class means, because their test batch reveals the task. `protocol:
  published`, which was compared, attends to the batch.'
- 'By default raycl draws its training noise on the logits and predicts from the mean, which is equal in expectation.
  The comparison uses `noise: latent`.'
test: tests/methods/authors/heads/test_heads.py
