"""What cosine cannot tell: how words are related, as a lexicon states it."""
