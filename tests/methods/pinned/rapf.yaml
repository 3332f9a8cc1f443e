small:
  versions: {loop: 1, encoder: 1, rapf: 1}
  settings: 8dd9656ca0ea502dd090
  logits: [0.36385, -1.3728, 0.59375, 0.41518, 0.34262, -1.3194, 0.57813, 0.39869]
  losses: [2.2502, 2.547]
