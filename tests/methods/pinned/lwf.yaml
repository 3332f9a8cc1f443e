small:
  versions: {loop: 1, encoder: 1, lwf: 1}
  settings: 23de8c83191ae58b3140
  logits: [-0.29106, -0.152, 0.30451, 0.13854, -0.29523, -0.15547, 0.31334, 0.13736]
  losses: [0.69584, 1.6154]
