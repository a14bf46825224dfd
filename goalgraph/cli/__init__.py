"""The `goalgraph` command: parse, call, show."""
