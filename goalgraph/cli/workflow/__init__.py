"""`goalgraph workflow`: `parser` is all that loads for --help; the other modules do the work."""
