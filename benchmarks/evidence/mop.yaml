repository: MPX0222/RCUG
commit: 520b8086e823673dd8efccda4442be34c914d7a4
by_authors: true
compared: The loss of every update and the test logits after each of three tasks, from the same tiny weights, first
  values and batches.
largest_difference: 3.8e-06
departures:
- Only the lines that compute losses and scores were run, on a CPU in single precision, inside a tiny CLIP of open_clip,
  without augmentation and with fixed random draws.
- The projector comes from the same authors' Carson-T/CL_Bank at 4fc94cf, because RCUG lacks its file.
- Their code has no switch for this ablation, so it was run without adapters.
- For the paper's form, which is raycl's default, the gate's noise and the softmax before the cross-entropy were switched
  off in their code, and the mixture was left out until Stage II first trains it.
- raycl's default weight decay is the paper's 1e-4, where their CIFAR-100 configuration has 1e-5.
test: tests/methods/authors/towers/test_towers.py
