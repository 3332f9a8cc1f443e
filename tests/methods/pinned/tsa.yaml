small:
  versions: {loop: 1, encoder: 1, tsa: 2}
  settings: 16a06ab24070899e7e2f
  logits: [0.26097, 0.20459, -0.45015, -0.015403, 0.27973, 0.22502, -0.48539, -0.01936]
  losses: [0.69953, 0.75475]
