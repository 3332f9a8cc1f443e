small:
  versions: {loop: 1, encoder: 1, clap_coop: 2}
  settings: ac0b9229058a7d22f8fc
  logits: [0.68839, 0.34245, -0.59603, -0.43481, 0.69088, 0.341, -0.60927, -0.42261]
  losses: [7.643, 10.176]
