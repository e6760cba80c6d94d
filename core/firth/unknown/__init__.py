"""Words that the model lacks: how they are understood, or refused."""
