"""Reads values back from a plot."""

from xml.etree import ElementTree


def elements(plot, tag):
    return ElementTree.fromstring(plot).findall(f".//{{*}}{tag}")


def read_off(plot, places, below=0):
    """The values at those places, by the first two numbers on the axis that is `below` that height."""
    texts = [(each.text.replace("\N{MINUS SIGN}", "-").replace(",", ""), each) for each in elements(plot, "text")]
    ticks = [
        (float(each.get("x")), float(name))
        for name, each in texts
        if each.get("text-anchor") == "middle" and float(each.get("y")) > below
    ]
    (x0, first), (x1, second) = ticks[:2]
    return [first + (x - x0) / (x1 - x0) * (second - first) for x in places]
