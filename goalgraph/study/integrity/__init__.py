"""What keeps a result honest: automatic tripwires, amendments and verification."""
