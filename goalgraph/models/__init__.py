"""The one gateway to language models and embeddings."""
