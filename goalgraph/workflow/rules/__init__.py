"""grooph's thirty rules."""
