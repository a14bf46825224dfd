"""Plans, registrations, the runner, the journal and its MLflow view."""
