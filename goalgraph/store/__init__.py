"""What is on disk: registrations, journals and seals."""
