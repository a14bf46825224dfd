"""Which node goes next: edges, joins, rounds and stops."""
