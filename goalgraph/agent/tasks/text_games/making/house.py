"""Lays rooms out on a grid and joins them."""

from collections.abc import Sequence
from itertools import pairwise
from random import Random
from typing import Any

import networkx as nx

_SIDES = {(0, 1): "north", (0, -1): "south", (1, 0): "east", (-1, 0): "west"}
_CHANCE_OF_A_LOOP = 0.2


class House:
    """Every room can be reached. The player starts in the first, and `walk_to` keeps track of a walkthrough."""

    def __init__(self, maker: Any, rng: Random, names: Sequence[str]) -> None:
        self.rooms = [maker.new_room(name) for name in names]
        self._maker = maker
        self._cells = [(0, 0)]
        self._ways = nx.Graph()
        self._here = 0
        while len(self._cells) < len(names):
            (x, y), (right, up) = rng.choice(self._cells), rng.choice(list(_SIDES))
            if (x + right, y + up) not in self._cells:
                self._cells.append((x + right, y + up))
                new = len(self._cells) - 1
                for old in range(new):
                    if self._side(old, new) and (self._cells[old] == (x, y) or rng.random() < _CHANCE_OF_A_LOOP):
                        self._join(old, new)
        maker.set_player(self.rooms[0])

    def walk_to(self, room: int) -> list[str]:
        path, self._here = nx.shortest_path(self._ways, self._here, room), room
        return [f"go {self._side(one, other)}" for one, other in pairwise(path)]

    def _side(self, one: int, other: int) -> str:
        (x, y), (other_x, other_y) = self._cells[one], self._cells[other]
        return _SIDES.get((other_x - x, other_y - y), "")

    def _join(self, one: int, other: int) -> None:
        self._ways.add_edge(one, other)
        sides = self.rooms[one].exits[self._side(one, other)], self.rooms[other].exits[self._side(other, one)]
        self._maker.connect(*sides)
