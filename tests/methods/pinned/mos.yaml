small:
  versions: {loop: 1, encoder: 1, mos: 1}
  settings: 79abef35eb4ef17c793e
  logits: [0.012876, 0.0067976, -0.0035207, -0.016153, 0.0079264, 0.0088956, 0.00082801, -0.01765]
  losses: [0.90963, 1.1569]
