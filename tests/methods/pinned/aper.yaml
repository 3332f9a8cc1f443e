small:
  versions: {loop: 1, encoder: 1, aper: 1}
  settings: b1eff26c82d309e7d0a8
  logits: [0.021593, -0.016566, -0.0078361, 0.0028088, 0.00040531, 0.0093489, -0.017847, 0.0080929]
  losses: [0.61396]
