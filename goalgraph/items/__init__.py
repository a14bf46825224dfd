"""A study's items: reading a data set, and the subject that asks each item as a prompt."""

from goalgraph.items.dataset import Items, ItemSet, read_items

__all__ = ["ItemSet", "Items", "read_items"]
