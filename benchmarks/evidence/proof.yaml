repository: zhoudw-zdw/PROOF
commit: 8637cc59a53e0b1ae1e0279a5376a7e7fc87cd8e
by_authors: true
compared: The losses of all 18 updates in two tasks with herding, and the logits of four test images after each
  task, batched and one at a time.
largest_difference: 4.3e-07
departures:
- The parts of their code that train and score, less logging and unused options, ran on the CPU in single precision,
  with the test's weights, batches and random draws, and without augmentation or dropout.
- The attention and the projection layer came from the same authors' LAMDA-CL/C3Box at c7be1c9, as PROOF's own file
  of them was not available.
- 'Their code averages its classifier over the test batch. raycl does so only under `protocol: published`, and otherwise
  equals their code with a batch of one.'
- Their code resizes images to a square. raycl uses the backbone's own preprocessing.
test: tests/methods/authors/heads/test_heads.py
