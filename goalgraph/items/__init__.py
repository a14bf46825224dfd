"""A study's items: reading a data set, and the subject that asks each item as a prompt."""

from goalgraph.items.dataset import Items, ItemSet, ids_of, read_items

__all__ = ["ItemSet", "Items", "ids_of", "read_items"]
