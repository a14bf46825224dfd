"""A study file and conf/ become a frozen plan."""
