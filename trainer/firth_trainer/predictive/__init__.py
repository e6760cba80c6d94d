"""The methods that learn by predicting: skip-gram, CBOW, fastText, doc2vec and a language model."""
