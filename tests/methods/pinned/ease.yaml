small:
  versions: {loop: 1, encoder: 1, ease: 2}
  settings: 25a4b25795e39db5a3cf
  logits: [0.021667, 0.00054669, -0.018284, -0.0039299, 0.012137, 0.015184, -0.033726, 0.0064039]
  losses: [0.68813, 0.58562]
