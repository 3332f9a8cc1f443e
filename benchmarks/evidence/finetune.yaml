repository: aimagelab/mammoth
commit: 1bca571d188f798e1dc71e3cf420ddfabaa61bd0
by_authors: false
compared: The loss of every update and the test logits after each of three tasks, from the same tiny weights, first
  values and batches.
largest_difference: 3.7e-09
departures:
- Only the lines that compute losses and scores were run, on a CPU in single precision, inside a tiny ViT of timm,
  without augmentation and with fixed random draws.
- 'Mammoth was given raycl''s network and optimiser: a pretrained ViT under a head that grows, and SGD with momentum.
  Its own head has an output for every future class.'
- 'LAMDA-PILOT''s method of this name is another one: its loss covers the new classes alone.'
test: tests/methods/authors/towers/test_towers.py
