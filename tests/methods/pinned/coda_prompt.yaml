small:
  versions: {loop: 1, encoder: 1, coda_prompt: 2}
  settings: 67d69d024a23117a01fc
  logits: [0.2696, 0.0083649, -0.35099, 0.073028, 0.23923, 0.02885, -0.35047, 0.082383]
  losses: [0.78005, 0.73719]
