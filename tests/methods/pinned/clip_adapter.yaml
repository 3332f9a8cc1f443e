small:
  versions: {loop: 1, encoder: 1, clip_adapter: 1}
  settings: 5aa02170e2cda21bba0b
  logits: [-0.098563, 0.2214, -0.23557, 0.11273, -0.0838, 0.2228, -0.23626, 0.097266]
  losses: [0.8754, 1.4354]
kept:
  versions: {loop: 1, encoder: 1, clip_adapter: 1}
  settings: c61cbb06760d5785474d
  logits: [0.17747, -0.017448, -0.074836, -0.085188, 0.19222, -0.01692, -0.075746, -0.099555]
  losses: [0.8754, 1.388]
