repository: KaiyangZhou/CoOp
commit: 1e5ec09f44c58a271233346ac0a42b0ff8011bdc
by_authors: true
compared: The losses of all 16 updates in two tasks, and the logits of four test images after each task.
largest_difference: 8.5e-07
departures:
- The parts of their code that train and score, less logging and unused options, ran on the CPU in single precision,
  with the test's weights, batches and random draws, and without augmentation or dropout.
- Their code is few-shot and has no tasks. Its model was trained by the loop of CLAP's authors (srvCodes/clap4clip
  at 34f0bc8), whose recipe raycl follows, with exemplars herded on image features.
- The comparison has no warm-up, and leaves `text_adapter` off.
test: tests/methods/authors/heads/test_heads.py
