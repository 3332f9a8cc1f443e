small:
  versions: {loop: 1, encoder: 1, slca: 2}
  settings: a0e63439860e26660043
  logits: [-38.281, 47.092, 6.2895, -15.1, -38.124, 46.901, 6.2239, -15.001]
  losses: [0.70424, 8.9433]
