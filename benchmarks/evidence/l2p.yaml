repository: sun-hailong/LAMDA-PILOT
commit: 3450184f8841b63f3dcab40be3a981aecfeacdfe
by_authors: false
compared: The loss of every update and the test logits after each of three tasks, from the same tiny weights, first
  values and batches.
largest_difference: 1.2e-07
departures:
- Only the lines that compute losses and scores were run, on a CPU in single precision, inside a tiny ViT of timm,
  without augmentation and with fixed random draws.
- The authors' code is in JAX and was not run. raycl has the settings of this port, which does not clip gradients
  as theirs does.
- The prompt pool is that of commit ced523f.
- The port adds the class token's position to each prompt. That was taken out, because neither the authors' code nor
  raycl adds one.
- The port's head was started at zero, as in the authors' code.
- Ties in a batch's vote were given to the first prompt, because torch.topk leaves their order open.
- 'The source lets a test batch vote. raycl does so under `protocol: published`, and otherwise equals the source on
  one image at a time. Both were compared.'
- On CLIP, raycl's head reads the projected class token. That wiring was not compared.
test: tests/methods/authors/towers/test_towers.py
