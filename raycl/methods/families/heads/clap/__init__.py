"""CLAP4CLIP.

B: batch, C: classes, D: joint width, M: draws, N: context vectors, G: 1 if all images share a tensor, else B.
"""
