small:
  versions: {loop: 1, encoder: 1, clap_attriclip: 2}
  settings: 202973bc95b0573df2c9
  logits: [0.6244, 0.39901, -0.29571, -0.7277, 0.75467, 0.53595, -0.44092, -0.8497]
  losses: [9.9823, 68.552]
