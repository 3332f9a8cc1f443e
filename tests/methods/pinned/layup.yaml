small:
  versions: {loop: 1, encoder: 1, layup: 1}
  settings: 1d65f9a75703d38c6ce3
  logits: [10.617, -5.1244, -5.5628, 0.069889, -2.9215, -1.5753, 0.91386, 3.5829]
