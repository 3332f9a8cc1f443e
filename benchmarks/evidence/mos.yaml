repository: jalebium69/MOS-Original
commit: c054bfaee25f24cc2a8e9e3da953aad373e97395
by_authors: true
compared: The loss of every update and the test scores after each of three tasks, from the same tiny weights, first
  values and batches.
largest_difference: 3.6e-07
departures:
- Only the lines that compute losses and scores were run, on a CPU in single precision, inside a tiny ViT of timm,
  without augmentation and with fixed random draws.
- 'The authors'' own repository could not be read, so copies served: this one for the learner, and CarlosGual/LAMDA-PILOT
  at e8f32c2 for the ViT.'
- Their code also merges adapters before every block of every pass, even at test time, where it overwrites the stored
  ones. That was taken out. raycl merges once after each update, so its default merges far less than the code as released.
- Their weight decay also shrinks the head's rows for other tasks while adapters train. Those rows were left out of
  the optimiser, as in raycl, whose head grows.
- Their prototypes are taken with dropout on after the first task. It was switched off, as in raycl.
- raycl's logits are the logarithm of their score.
test: tests/methods/authors/towers/test_towers.py
