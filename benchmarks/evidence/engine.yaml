repository: LAMDA-CL/ICCV25-ENGINE
commit: c190a6ee4220dce1294219fc5f38c29085d5981e
by_authors: true
compared: The losses of all 12 updates in two tasks, and the logits of four test images after each task.
largest_difference: 6.1e-07
departures:
- The parts of their code that train and score, less logging and unused options, ran on the CPU in single precision,
  with the test's weights, batches and random draws, and without augmentation or dropout.
- Their width of 512 became the test's, and their copy of the image tower's forward pass became open_clip's own.
- Their code draws one of a pair's phrases at random, even when it predicts. raycl takes their mean, so that predictions
  repeat. The comparison has one phrase a pair.
- Their code also trains on phrases against classes to come. raycl draws only seen rivals, and their code was given
  those.
- Their code draws a new noisy view of an image in every epoch. raycl encodes one view once, and their code was
  given that.
- raycl multiplies the scores by the logit scale, so that they can be read as probabilities.
test: tests/methods/authors/heads/test_heads.py
