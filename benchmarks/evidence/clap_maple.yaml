repository: srvCodes/clap4clip
commit: b4d2e2274ee5246c5efa1dca4084cb6db0601ac6
by_authors: true
compared: The losses of all 16 updates in two tasks, and the logits of four test images after each task.
largest_difference: 1.2e-06
departures:
- The parts of their code that train and score, less logging and unused options, ran on the CPU in single precision,
  with the test's weights, batches and random draws, and without augmentation or dropout.
- The lines in which their file for MaPLe differs from their plain CLAP were put into the copy of that, with MaPLe's
  own towers and prompt learner (muzairkhattak/multimodal-prompt-learning at 904dbd7).
- Their code trains only the first prompt, and leaves text features unnormalised at test time alone. Both look accidental,
  so raycl trains every prompt and coupling and always normalises. Their code was changed to do the same.
- Their number of attention heads, the width / 64, was fixed at its value of 8 for ViT-B/16, which raycl has on
  every backbone.
- Their code has no warm-up here, and raycl's default is the paper's one epoch. The comparison has none.
- Their code was given exemplars herded on image features, as raycl's are and as in iCaRL. Its own herding reads
  logits, and its command keeps each class's first images.
- 'By default raycl attends to the exemplars'' class means, because their test batch reveals the task. `protocol:
  published`, which was compared, attends to the batch.'
- 'By default raycl draws its training noise on the logits and predicts from the mean, which is equal in expectation.
  The comparison uses `noise: latent`.'
test: tests/methods/authors/heads/test_heads.py
