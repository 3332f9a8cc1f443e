small:
  versions: {loop: 1, encoder: 1, engine: 1}
  settings: 210a225b2655abc76ac1
  logits: [0.2191, -0.15462, -0.12812, 0.063634, 0.21058, -0.15066, -0.12973, 0.069817]
  losses: [8.0439, 8.6285]
