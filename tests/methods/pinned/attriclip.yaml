small:
  versions: {loop: 1, encoder: 1, attriclip: 1}
  settings: 794d7810a6b55e7f2165
  logits: [0.12715, -0.049564, -0.015186, -0.062397, 0.12548, -0.048437, -0.019139, -0.057907]
  losses: [1.3892, 0.96727]
