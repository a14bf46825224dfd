"""The original GoalGraph's published figures, recomputed from its per-run tables. tables/NOTICE credits them."""
