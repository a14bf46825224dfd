"""MLflow as a view of the journal, kept in step by one writer in a process of its own."""
