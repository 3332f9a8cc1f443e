small:
  versions: {loop: 1, encoder: 1, clap: 2}
  settings: 747d53fdabba58323f66
  logits: [-0.051503, -0.23922, 0.88623, -0.5955, 0.055429, -0.12868, 0.78703, -0.71378]
  losses: [19.244, 33.752]
sampled:
  versions: {loop: 1, encoder: 1, clap: 2}
  settings: 0107684e49793a4dd95c
  logits: [-0.9456, -1.4217, 2.3281, 0.039208, -0.97568, -1.3845, 2.3673, -0.0070853]
  losses: [23.282, 33.101]
patches:
  versions: {loop: 1, encoder: 1, clap: 2}
  settings: 6bde778ded5fc808761c
  logits: [-0.032044, 0.29941, -0.35706, 0.089691, -0.02476, 0.3214, -0.36723, 0.070593]
  losses: [29.34, 8.2756]
