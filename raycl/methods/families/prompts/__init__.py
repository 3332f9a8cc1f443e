"""Prompt learners, which work alone or under CLAP's head.

B: batch, C: classes, D: joint width, L: tokens, W: a tower's width, G: 1 if all images share a tensor, else B.
"""
