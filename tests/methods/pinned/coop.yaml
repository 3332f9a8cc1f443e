small:
  versions: {loop: 1, encoder: 1, coop: 1}
  settings: 922ff122064e63b244fb
  logits: [-0.0051741, 0.014278, 0.0027778, -0.011881, -0.0049857, 0.01467, 0.00256, -0.012244]
  losses: [0.78388, 1.3863]
adapter:
  versions: {loop: 1, encoder: 1, coop: 1}
  settings: 618e140f8b6b613f8bed
  logits: [-0.02604, 0.058358, -0.0064985, -0.025819, -0.025287, 0.056092, -0.0061886, -0.024617]
  losses: [0.71154, 1.3879]
