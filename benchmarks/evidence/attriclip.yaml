repository: bhrqw/AttriCLIP
commit: 031076a3ffefae13a8b2f6a1bf0bf83b0050fa8f
by_authors: true
compared: The losses of all 6 updates in two tasks, and the logits of four test images after each task.
largest_difference: 9.5e-07
departures:
- The parts of their code that train and score, less logging and unused options, ran on the CPU in single precision,
  with the test's weights, batches and random draws, and without augmentation or dropout.
- Their fixed 10 classes a task became the test's 5, and the logits were read before their softmax.
- Their prompt learner holds the CLIP model, so their optimiser receives any of its weights that are not frozen,
  and their training file freezes none. raycl trains only keys and prompts, as the paper says, and their code was
  given a frozen model.
test: tests/methods/authors/heads/test_heads.py
