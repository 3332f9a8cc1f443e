repository: sun-hailong/LAMDA-PILOT
commit: ced523f3b75f1ac3560c6ff188f9b3d74e6d4b47
by_authors: false
compared: The loss of every update and the test logits after each of three tasks, from the same tiny weights, first
  values and batches.
largest_difference: 6.5e-07
departures:
- Only the lines that compute losses and scores were run, on a CPU in single precision, inside a tiny ViT of timm,
  without augmentation and with fixed random draws.
- The authors' code is in JAX and was not run. raycl has the settings of this port, which does not clip gradients
  as theirs does.
- The port reshapes the gathered prefixes without swapping the batch and key/value axes, so an image's prefix depends
  on its place in the batch. The axes were swapped.
- The port can choose the untrained slot of a future task, which raycl does not have. Those slots were masked.
- The port's head was started at zero, as in the authors' code.
- Ties in a batch's vote were given to the first prompt, because torch.topk leaves their order open.
- 'The source lets a test batch vote. raycl does so under `protocol: published`, and otherwise equals the source on
  one image at a time. Both were compared.'
test: tests/methods/authors/towers/test_towers.py
