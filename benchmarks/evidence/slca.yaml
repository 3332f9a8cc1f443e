repository: GengDavid/SLCA
commit: d5eecd8dd34b203bccbe7245205a4df678990f35
by_authors: true
compared: The loss of every update and the test logits after each of three tasks, from the same tiny weights, first
  values and batches.
largest_difference: 8.1e-06
departures:
- Only the lines that compute losses and scores were run, on a CPU in single precision, inside a tiny ViT of timm,
  without augmentation and with fixed random draws.
- The class statistics and the heads are those of commit 1511c1d. Five pseudo-features a class were drawn in place
  of their fixed 256.
- The ViT's final LayerNorm was replaced by a new one, as their loader does.
test: tests/methods/authors/towers/test_towers.py
