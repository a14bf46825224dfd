"""`session.endpoint`: a server on loopback, through which any agent's model calls are its session's calls."""
