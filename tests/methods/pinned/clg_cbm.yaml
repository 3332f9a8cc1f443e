small:
  versions: {loop: 1, encoder: 1, clg_cbm: 2}
  settings: a4f3f9120ffe1ed86a5a
  logits: [0.026891, -0.11648, 0.026426, 0.06316, 0.021013, -0.11899, 0.027915, 0.070061]
  losses: [19.106, 16.201]
