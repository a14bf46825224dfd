"""Runs a document. docs/workflow-runs.md gives the rules.

`scheduler` picks what goes next, by `routes`, `frontier` and `loops`. `dispatcher` has it done, by `agents`, `checks`
or `people`, on the run's `files`. A study comes in through `subject`, and the command through `run_folder`. Both pass
`preflight` first. Between dispatches the `lead` may offer one of grooph's `patches`, which `brakes` and `grants` judge.
"""
