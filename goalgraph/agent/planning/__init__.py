"""What the agent tells a study before any spend: whether an arm can run, what it must show, what it may cost."""
