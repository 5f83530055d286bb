"""From checkpoints and files to predictions. Only `loader`, `kernels` and `inference` import torch."""
