small:
  versions: {loop: 1, encoder: 1, derpp: 1}
  settings: 539922fd81d4a02578a3
  logits: [-0.12407, -0.22875, 0.10108, 0.25174, -0.12447, -0.24078, 0.09945, 0.2658]
  losses: [0.87054, 2.009]
