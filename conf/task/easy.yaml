# A task with its settings: the level that the smallest models make headway on. A bare task needs no file.
task: constraints
keeper_rule: two_constraints
stated_rules: false
