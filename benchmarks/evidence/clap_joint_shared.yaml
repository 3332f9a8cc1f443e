repository: srvCodes/clap4clip
commit: 34f0bc80775087f9105834e9f01fa508ce7d31e2
by_authors: true
compared: The losses of all 12 updates in two tasks, and the logits of four test images after each task.
largest_difference: 1.3e-06
departures:
- The authors released no command for this row. Their CLAP ran on all data so far as a single task.
- The parts of their code that train and score, less logging and unused options, ran on the CPU in single precision,
  with the test's weights, batches and random draws, and without augmentation or dropout.
- In a warm-up of W updates, their update i has i / (W + 1) of the rate and raycl's has i / W, which matters only
  when W is small. Their code was given raycl's ramp.
- raycl's defaults are the paper's batch of 64, rate of 0.001 and one epoch of warm-up. Their command has a batch
  of 32, multiplies the rate by batch / 20, and warms up for 30% of the updates. The comparison sets these alike.
- 'By default raycl attends to the exemplars'' class means, because their test batch reveals the task. `protocol:
  published`, which was compared, attends to the batch.'
- 'By default raycl draws its training noise on the logits and predicts from the mean, which is equal in expectation.
  The comparison uses `noise: latent`.'
test: tests/methods/authors/heads/test_heads.py
