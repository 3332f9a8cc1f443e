repository: liangyanshuo/InfLoRA
commit: 0d102e953e78dcc45197b785ebba99287c6a319c
by_authors: true
compared: The loss of every update and the test logits after each of three tasks, from the same tiny weights, first
  values and batches.
largest_difference: 4.0e-07
departures:
- Only the lines that compute losses and scores were run, on a CPU in single precision, inside a tiny ViT of timm,
  without augmentation and with fixed random draws.
- The network is that of commit 2c77454. Their file with the class CosineSchedule could not be read, so CODA-Prompt's
  class of that name served.
- raycl measures the inputs' second moments on plain images, where the source augments them.
- raycl always stores the protected directions. Once they fill half the width, the source stores the free ones, which
  the comparison did not reach.
test: tests/methods/authors/towers/test_towers.py
