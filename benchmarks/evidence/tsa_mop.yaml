repository: MPX0222/RCUG
commit: 520b8086e823673dd8efccda4442be34c914d7a4
by_authors: true
compared: The loss of every update and the test logits after each of three tasks, from the same tiny weights, first
  values and batches.
largest_difference: 4.1e-06
departures:
- Only the lines that compute losses and scores were run, on a CPU in single precision, inside a tiny CLIP of open_clip,
  without augmentation and with fixed random draws.
- The adapter, the optimiser and the tower's block come from the same authors' Carson-T/CL_Bank at 4fc94cf. RCUG lacks
  the first two, and its block drops the residual connection whenever it is given an adapter.
- Their code as released equals raycl with `mop_in_stage_one`, `gate_noise` and `loss_on_probabilities` on.
- For the paper's form, which is raycl's default, the gate's noise and the softmax before the cross-entropy were switched
  off in their code, and the mixture was left out until Stage II first trains it.
- raycl's default weight decay is the paper's 1e-4, where their CIFAR-100 configuration has 1e-5.
test: tests/methods/authors/towers/test_towers.py
