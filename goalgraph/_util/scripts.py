"""What a script says of its study and of `goalgraph.run`, found by reading it."""

import ast


def lines_that_run(script: ast.Module) -> list[int]:
    """The lines on which it calls `goalgraph.run`, however it has imported that."""
    names, defined, has_star = set(), set(), False
    for node in ast.walk(script):
        match node:
            case ast.Import(aliases):
                names |= {f"{each.asname or each.name}.run" for each in aliases if each.name == "goalgraph"}
            case ast.ImportFrom("goalgraph", aliases):
                names |= {each.asname or each.name for each in aliases if each.name == "run"}
                has_star |= aliases[0].name == "*"
            case ast.ImportFrom(_, aliases):
                defined |= {each.asname or each.name for each in aliases}
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.Name(name, ast.Store()) | ast.arg(name):
                defined.add(name)
    if has_star and "run" not in defined:
        names.add("run")
    calls = (node for node in ast.walk(script) if isinstance(node, ast.Call))
    return sorted(call.lineno for call in calls if names and ast.unparse(call.func) in names)


def assigns_study(script: ast.Module) -> bool:
    """At its top level, where importing it does so too."""
    return any(
        isinstance(node, ast.Name) and node.id == "study" and isinstance(node.ctx, ast.Store)
        for statement in script.body
        if isinstance(statement, ast.Assign | ast.AnnAssign)
        for node in ast.walk(statement)
    )


def is_first_run(script: ast.Module, line: int) -> bool:
    """Whether the call on this line is the one that importing the script would come to."""
    first = lines_that_run(script)[:1]
    return any(
        each.lineno <= min(first[0], line) and max(first[0], line) <= (each.end_lineno or 0)
        for each in script.body
        if first and isinstance(each, ast.Expr | ast.Assign | ast.AnnAssign)
    )
