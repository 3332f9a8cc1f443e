"""Continual learning on pretrained backbones: one YAML file in, a paper's comparison tables out.

`__init__.pyi` lists the public Python API. Each name is imported on first use, so that commands start quickly.
"""

import os

import lazy_loader

# Torch 2.14 otherwise sends some CUDA matrix products to Triton, which needs a C compiler on every node.
os.environ.setdefault("TORCH_DISABLE_NATIVE_JIT", "1")

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
