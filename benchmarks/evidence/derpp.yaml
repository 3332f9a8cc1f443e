repository: aimagelab/mammoth
commit: 15147796021cbbba58f9cf326cf73a476dcbf88d
by_authors: true
compared: The loss of every update and the test logits after each of three tasks, from the same tiny weights, first
  values and batches.
largest_difference: 4.2e-07
departures:
- Only the lines that compute losses and scores were run, on a CPU in single precision, inside a tiny ViT of timm,
  without augmentation and with fixed random draws.
- 'Mammoth was given raycl''s network and optimiser: a pretrained ViT under a linear head, and SGD with momentum.
  The reservoir is that of commit 032b8a0.'
- Mammoth's head has every output from the start, so every task of the comparison has all classes. Where the head
  grows, raycl matches an image's logits only on the outputs that existed when it was stored.
test: tests/methods/authors/towers/test_towers.py
