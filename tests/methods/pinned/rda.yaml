small:
  versions: {loop: 1, encoder: 1, rda: 1}
  settings: 7c6182c9f00d5233c87e
  logits: [6.8391, -1.2693, -5.5302, -0.039578, 0.16987, 1.9456, -3.8323, 1.7168]
