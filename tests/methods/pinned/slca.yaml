small:
  versions: {loop: 1, encoder: 1, slca: 1}
  settings: a0e63439860e26660043
  logits: [-35.342, 43.703, 5.3677, -13.729, -35.197, 43.525, 5.3087, -13.637]
  losses: [0.70424, 8.9677]
