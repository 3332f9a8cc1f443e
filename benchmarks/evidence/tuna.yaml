repository: Ngahoang2005/ICCV2025-TUNA
commit: 8e1c3ec2a0ba6903a34cd8e1c44203b7504eca32
by_authors: true
compared: The loss of every update and the test scores after each of three tasks, from the same tiny weights, first
  values and batches.
largest_difference: 2.4e-06
departures:
- Only the lines that compute losses and scores were run, on a CPU in single precision, inside a tiny ViT of timm,
  without augmentation and with fixed random draws.
- The code was read from this fork of the authors' repository, and the cosine head from another copy.
- 'By an index that is one too low, their code runs the newest adapters in place of the universal ones. That equals
  raycl with `universal: false`. With the index raised it equals raycl''s default.'
- Their optimiser also holds earlier tasks' adapters, which the orthogonality term then moves, and earlier heads,
  which weight decay shrinks. Both were left out, because raycl keeps finished adapters fixed and trains earlier heads
  only in alignment.
- Their alignment's cosine ends after 5 of its 30 epochs and then oscillates. It was made to span all epochs, as raycl's
  does.
- raycl's logits are the logarithm of their score.
test: tests/methods/authors/towers/test_towers.py
