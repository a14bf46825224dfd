"""What is kept on disk: registrations, journals and their seals."""
