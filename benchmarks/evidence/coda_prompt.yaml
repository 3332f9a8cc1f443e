repository: GT-RIPL/CODA-Prompt
commit: 22948d288bd587ae4215e4cb64e1dce2c14ed61f
by_authors: true
compared: The loss of every update and the test logits after each of three tasks, from the same tiny weights, first
  values and batches.
largest_difference: 3.9e-07
departures:
- Only the lines that compute losses and scores were run, on a CPU in single precision, inside a tiny ViT of timm,
  without augmentation and with fixed random draws.
- The orthogonality penalty, which is off by default, was compared without this commit's factor of 1e-6. LAMDA-PILOT's
  copy of their later code has none.
- Both sides were given the same first components, so their orthogonal initialisation was not compared.
test: tests/methods/authors/towers/test_towers.py
