"""Runs a document. docs/workflow-runs.md gives the rules.

`engine` picks what goes next, by `flow`. `bench` does it, by `steps`, on the files of `folder`, and `recording` makes
its row and its note. A study comes in through `subject`, with `registering` and `comparing`; the command comes in
through `stored` and `terminal`. Both pass `preflight` first.
"""
