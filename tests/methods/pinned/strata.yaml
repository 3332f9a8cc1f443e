small:
  versions: {loop: 1, encoder: 1, strata: 1}
  settings: 77fbee5f026d58ff68ff
  logits: [3.7311, -2.1689, -1.2565, -0.30572, -0.21504, -0.13277, -0.99609, 1.3439]
