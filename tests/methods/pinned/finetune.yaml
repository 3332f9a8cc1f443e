small:
  versions: {loop: 1, encoder: 1, finetune: 1}
  settings: 326bc55024540ed13af5
  logits: [0.070817, -0.29134, 0.23917, -0.018647, 0.057112, -0.27525, 0.23473, -0.016597]
  losses: [0.71761, 1.3898]
