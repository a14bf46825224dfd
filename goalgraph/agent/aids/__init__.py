"""What a player can be given beside its aims: a memory of observations, a planner of subgoals, and a map."""
