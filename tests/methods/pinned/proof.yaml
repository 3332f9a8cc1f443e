small:
  versions: {loop: 1, encoder: 1, proof: 2}
  settings: d6df971bda4e612d5df8
  logits: [1.5716, -4.7335, 2.0359, 1.1261, 1.5438, -4.7312, 2.0414, 1.146]
  losses: [4.5204, 6.2648]
