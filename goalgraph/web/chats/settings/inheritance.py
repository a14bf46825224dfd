"""What a judge with a model of its own takes from the agents: each parameter left blank that its model accepts.

Only parameters pass. An address, a key or a fall-back always comes from the judge's own block.
"""

import re
from collections.abc import Callable
from dataclasses import replace

from goalgraph.errors import BadInputError, RunError
from goalgraph.models.calls import CallError, Fault, Request
from goalgraph.models.clients import check_model_name
from goalgraph.models.providers import PROVIDERS
from goalgraph.models.settings import ModelSettings
from goalgraph.session import Json, Reply
from goalgraph.web.chats.settings.catalogue import Catalogue
from goalgraph.web.chats.storage.records import ChatSetup, RefusedParameter

# These are never sent, so no model can refuse them.
_NOT_SENT = ("use_gpu", "strict_provider")
_IN_A_REFUSAL = {"max_tokens": r"max_\w*tokens", "reasoning_effort": "reasoning.effort"}


class Inheritance:
    """`parameters` leaves out what the judge's model is known to refuse. `ask` finds out about the rest."""

    def __init__(self, setup: ChatSetup, catalogue: Catalogue) -> None:
        self._setup, self._catalogue = setup, catalogue
        self._refused: list[RefusedParameter] = []
        self.parameters: Json = {}
        for name, value in setup.actor.parameters().items() if setup.judge.model else ():
            if getattr(setup.judge, name) is None and self._takes(name, value):
                self.parameters[name] = value

    def model(self, **more: object) -> ModelSettings:
        """The judge's block, with what it inherits."""
        judge, automatic = self._setup.judge, self._setup.automatic_in("judge") + self._setup.automatic_in("actor")
        return self._catalogue.block(judge.model_copy(update=self.parameters | more), "judge", automatic)

    def ask(self, request: Request, complete: Callable[[Request], Reply]) -> Reply:
        """Make a call of the judge's. If an inherited parameter is refused by name, make it again without that."""
        dropped = [each.name for each in self._refused]
        while True:
            settings = request.settings.model_copy(update=dict.fromkeys(dropped))
            try:
                reply = complete(replace(request, settings=settings))
            except (BadInputError, CallError, RunError) as error:
                if (name := self._blamed(error, dropped)) is None:
                    raise
                dropped.append(name)
            else:  # only an answer shows that they were the cause
                self._refused = [self._refusal(name, self.parameters[name]) for name in dropped]
                return reply

    def noted_in(self, setup: ChatSetup) -> ChatSetup:
        """With the refusals that `ask` met, so that later turns, rows and a study file leave those out."""
        return setup.with_(judge_refusals=[*setup.judge_refusals, *self._refused])

    def _takes(self, name: str, value: object) -> bool:
        if self._refusal(name, value) in self._setup.judge_refusals:
            return False
        try:
            if name == "reasoning_effort" and self.model().thinking_budget is not None:
                return False  # its own budget says how much to think
            for each in self.model(**{name: value}).line_up():
                if each.provider in PROVIDERS:  # of any other only litellm knows, which takes seconds to load
                    check_model_name(each.model_copy(update={"strict_provider": True}))
        except BadInputError:
            return False
        return True

    def _blamed(self, error: Exception, dropped: list[str]) -> str | None:
        """The inherited parameter that a refusal names first."""
        if isinstance(error, CallError) and error.fault is not Fault.REJECTED:
            return None
        names = (name for name in self.parameters if name not in (*dropped, *_NOT_SENT))
        found = {name: re.search(rf"\b{_IN_A_REFUSAL.get(name, name)}\b", str(error), re.I) for name in names}
        places = {name: match.start() for name, match in found.items() if match}
        return min(places, key=places.__getitem__, default=None)

    def _refusal(self, name: str, value: object) -> RefusedParameter:
        judge = self._setup.judge
        return RefusedParameter(model=f"{judge.provider}/{judge.model}", name=name, value=str(value))
