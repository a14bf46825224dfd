"""What a game leaves behind: a row a turn, its outcomes, and the state to carry on from."""
