"""What a player can be given beside its aims: a memory of observations, and a map."""
