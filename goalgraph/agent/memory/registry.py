"""Finds an observation memory by name: in the working folder's memories/, or among ours."""

from collections.abc import Mapping
from types import MappingProxyType

from goalgraph._util.files import class_in, files_in
from goalgraph.agent.memory.facts.arigraph import AriGraph
from goalgraph.agent.memory.memory import Memory
from goalgraph.agent.memory.rag import Rag
from goalgraph.agent.memory.summary import Summary
from goalgraph.errors import BadInputError, hint

NO_MEMORY = "none"
_FOLDER = "memories"
_BUILT_IN: Mapping[str, type[Memory]] = MappingProxyType({"summary": Summary, "rag": Rag, "arigraph": AriGraph})


def memory_names() -> list[str]:
    return list(dict.fromkeys([NO_MEMORY, *_BUILT_IN, *files_in(_FOLDER)]))


def find_memory(name: str) -> type[Memory] | None:
    if name == NO_MEMORY:
        return None
    if path := files_in(_FOLDER).get(name):
        memory: type[Memory] = class_in(path, Memory)
        if memory.__abstractmethods__:
            raise BadInputError(f"The memory in {path} lacks {', '.join(sorted(memory.__abstractmethods__))}.")
        return memory
    if name not in _BUILT_IN:
        raise BadInputError(f"There is no observation_memory '{name}'. {hint(name, memory_names())}")
    return _BUILT_IN[name]
