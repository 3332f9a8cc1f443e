small:
  versions: {loop: 1, encoder: 1, tsa_mop: 3, tsa: 2}
  settings: e142ca401c12733dd986
  logits: [-0.23189, -0.27404, 0.50553, 0.00040323, -0.21811, -0.2331, 0.45397, -0.0027693]
  losses: [0.69953, 1.136]
switched:
  versions: {loop: 1, encoder: 1, tsa_mop: 3, Tsa: 2, Mop: 3}
  settings: 628b760df4b10995aebc
  logits: [-0.051221, -0.14958, 0.69427, -0.49348, -0.047075, -0.11138, 0.65766, -0.4992]
  losses: [0.70533, 1.2567]
