"""What a chat may set, and what only the command line and conf/ may."""
