small:
  versions: {loop: 1, encoder: 1, ranpac: 1}
  settings: 9ce7b6a882098f30b6df
  logits: [1.4653, -1.3293, -0.16509, 0.029096, 0.054376, -0.023917, -0.32172, 0.29126]
