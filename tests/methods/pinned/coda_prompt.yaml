small:
  versions: {loop: 1, encoder: 1, coda_prompt: 1}
  settings: 67d69d024a23117a01fc
  logits: [-0.45936, 0.74149, 0.30623, -0.58837, -0.48039, 0.75354, 0.30169, -0.57484]
  losses: [0.78005, 0.73965]
