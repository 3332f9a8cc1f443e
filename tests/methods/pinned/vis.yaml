small:
  versions: {loop: 1, encoder: 1, vis: 1}
  settings: b5e0c34c5e922adf48c7
  logits: [9.1832, -4.8187, -4.2676, -0.097007, -1.9208, -1.9562, -5.3614, 9.2384]
  losses: [0.70542]
