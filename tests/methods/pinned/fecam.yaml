small:
  versions: {loop: 1, encoder: 1, fecam: 1}
  settings: 32dc28c27e64e57def6a
  logits: [0.18559, -0.039701, -0.11819, -0.027707, -0.020163, 0.076057, -0.11443, 0.058536]
