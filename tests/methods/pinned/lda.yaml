small:
  versions: {loop: 1, encoder: 1, lda: 1}
  settings: f3add34acb18aa56e708
  logits: [301.29, -142.44, -238.48, 79.625, -50.298, 38.224, -69.682, 81.755]
