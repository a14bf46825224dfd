"""All that derives from the store. Nothing here plays a session."""
