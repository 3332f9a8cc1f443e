small:
  versions: {loop: 1, encoder: 1, cgil: 1}
  settings: 576d5e68e29176933eaf
  logits: [-0.017073, -0.033988, 0.054363, -0.0033013, -0.0095975, -0.033008, 0.025205, 0.0174]
  losses: [26.533, 26.66]
