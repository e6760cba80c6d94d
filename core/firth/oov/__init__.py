"""Out-of-vocabulary (OOV) words: how they are normalised, estimated or refused."""
