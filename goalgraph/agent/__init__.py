"""The goal-graph agent: aim, respond, judge, verdict."""
