small:
  versions: {loop: 1, encoder: 1, engine: 2}
  settings: 210a225b2655abc76ac1
  logits: [0.2191, -0.15462, -0.12812, 0.063632, 0.21057, -0.15066, -0.12973, 0.069816]
  losses: [8.0439, 8.6285]
