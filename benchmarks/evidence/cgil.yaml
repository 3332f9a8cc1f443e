repository: aimagelab/mammoth
commit: 16cebdb649660488c2d5becb9a000d620e5d0bb4
by_authors: true
compared: The losses of all 70 updates of the autoencoders and the prompts in two tasks, and the logits of four
  test images after each task.
largest_difference: 1.4e-05
departures:
- The parts of their code that train and score, less logging and unused options, ran on the CPU in single precision,
  with the test's weights, batches and random draws, and without augmentation or dropout.
- Their autoencoder came from commit 0891205. The options were both kinds of token, AdamW, all prompts training,
  and no orthogonality loss.
- Their code samples with exp(ℓ) as the deviation, and has it as the variance in the divergence. In raycl it is
  the variance in both, and their code was changed to do the same.
- raycl standardises by the deviation without Bessel's correction, so that a class may have one image. Their code
  was changed to do the same.
- raycl trains a task's autoencoders side by side, so their losses were averaged over the classes, less the Gaussian's
  constant.
- Their shared network narrows to the text tower's width one layer before raycl's does. The two are the same where
  that equals the joint width, as in the test and in OpenAI's ViTs.
test: tests/methods/authors/heads/test_heads.py
