task: constraints
keeper_rule: five_constraints
