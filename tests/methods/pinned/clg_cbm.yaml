small:
  versions: {loop: 1, encoder: 1, clg_cbm: 1}
  settings: a4f3f9120ffe1ed86a5a
  logits: [0.17645, -0.22617, 0.055769, -0.0060586, 0.17252, -0.22737, 0.056632, -0.0017824]
  losses: [18.803, 15.926]
