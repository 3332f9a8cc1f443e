small:
  versions: {loop: 1, encoder: 1, ease: 1}
  settings: 25a4b25795e39db5a3cf
  logits: [0.021666, 0.00054646, -0.018282, -0.0039301, 0.012138, 0.015183, -0.033724, 0.0064027]
  losses: [0.68813, 0.58562]
