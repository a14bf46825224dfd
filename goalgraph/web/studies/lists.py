"""A value as a table shows it."""

from goalgraph._util.values import show
from goalgraph_analysis.report.wording import number


def cell(value: object) -> str:
    return number(value) if value is None or isinstance(value, float) else show(value)
