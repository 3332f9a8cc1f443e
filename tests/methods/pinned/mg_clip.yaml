small:
  versions: {loop: 1, encoder: 1, mg_clip: 1}
  settings: 85a36e63d39dd982dc3b
  logits: [0.038427, 0.1638, -0.11061, -0.091618, 0.026029, 0.20306, -0.12684, -0.10225]
  losses: [0.69585, 0.69231]
