"""Find, load and run transformers checkpoints. torch is imported only when a row is not in the cache."""
