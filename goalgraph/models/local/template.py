"""What a chat template lets a study ask for. Templates share no standard, so each is asked by rendering it."""

import re
from collections.abc import Callable
from typing import get_args

from jinja2 import Environment, TemplateError, meta

from goalgraph.errors import BadInputError, hint
from goalgraph.models.settings import OWN_DEFAULTS, Effort, ModelSettings
from goalgraph.session import Json

OPENING, CLOSING = "<think>", "</think>"
QUESTION = ({"role": "user", "content": "Hello."},)
_SWITCH, _EFFORT = "enable_thinking", "reasoning_effort"
# Whoever renders a template gives it these.
_GIVEN = frozenset({"messages", "tools", "documents", "add_generation_prompt", "raise_exception", "strftime_now"})
_GENERATION_TAG = re.compile(r"{%-?\s*(end)?generation\s*-?%}")  # transformers' own, which jinja2 cannot parse


class ChatTemplate:
    """`render` gives the prompt for QUESTION with some of the template's variables set, or raises TemplateError."""

    def __init__(self, source: str, render: Callable[[Json], str]) -> None:
        self.has_think_tags = CLOSING in source or OPENING in source
        self._source = source
        self._render = render
        self._prompts: dict[str, str] = {}
        tree = Environment(extensions=["jinja2.ext.loopcontrols"]).parse(_GENERATION_TAG.sub("", source))
        self._names = meta.find_undeclared_variables(tree) - _GIVEN

    def variables(self, settings: ModelSettings) -> Json:
        """The template's variables that stand for `settings`. Raises BadInputError if none would."""
        own = self._own_variables(settings)
        effort, budget = settings.reasoning_effort, settings.thinking_budget
        if effort is None and budget is None:
            return own
        for name in own.keys() & ({_SWITCH} if effort is None else {_SWITCH, _EFFORT}):
            setting = "thinking_budget" if effort is None else "reasoning_effort"
            raise BadInputError(f"{setting} and chat_template_kwargs both set {name}; drop one of them.")
        if effort is not None:
            efforts = self._efforts(own)
            if effort not in efforts:
                raise BadInputError(self._why_not(effort, efforts, own))
            return own | self._at(effort)
        variables = own | self._known({_SWITCH: budget != 0})
        if budget and not self.thinks(variables):
            raise BadInputError("its chat template has no thinking, so leave thinking_budget out.")
        if budget and settings.max_tokens is not None and budget >= settings.max_tokens:
            raise BadInputError(
                f"thinking_budget={budget} leaves none of max_tokens={settings.max_tokens} for the answer. "
                "Raise max_tokens, or set it to null."
            )
        return variables

    def cautions(self, settings: ModelSettings) -> list[str]:
        """What to tell the user before any spend."""
        limit = settings.max_tokens
        is_short = limit is not None and limit <= OWN_DEFAULTS["max_tokens"] and settings.thinking_budget is None
        if not (is_short and self.thinks(self.variables(settings))):
            return []
        return [
            f"{settings.model} thinks before it answers, which may use up max_tokens={limit} and leave no answer. "
            "Lift the limit, as in actor.max_tokens=null, or set a thinking_budget."
        ]

    def thinks(self, variables: Json) -> bool:
        """Whether the model is invited to think, with these variables."""
        if not (self.has_think_tags or self._names & {_SWITCH, _EFFORT}):
            return False
        prompt = self.prompt(variables)
        if tag := last_tag(prompt):
            return tag == OPENING
        if _SWITCH not in self._names:
            opens_otherwise = any(last_tag(each) == OPENING for each in self._by_effort(variables).values())
            return (_EFFORT in self._names or OPENING in prompt) and not opens_otherwise
        return prompt != self.prompt(variables | {_SWITCH: False})

    def prompt(self, variables: Json) -> str:
        """The prompt for QUESTION."""
        key = repr(variables)
        if key not in self._prompts:
            self._prompts[key] = self._render(variables)
        return self._prompts[key]

    def gap(self) -> str:
        """The spacing that the model is used to between its thinking and its answer."""
        prompt = self.prompt(self._at("none") if _SWITCH in self._names else {})
        return prompt.rpartition(CLOSING)[2] if last_tag(prompt) == CLOSING else "\n\n"

    def _own_variables(self, settings: ModelSettings) -> Json:
        own = (settings.extra_body or {}).get("chat_template_kwargs", {})
        if not isinstance(own, dict):
            raise BadInputError('chat_template_kwargs takes names and values, as in {"enable_thinking": false}.')
        for name in sorted(own.keys() - self._names):
            advice = hint(name, sorted(self._names)) if self._names else "Leave chat_template_kwargs out."
            raise BadInputError(f"its chat template reads no '{name}' from chat_template_kwargs. {advice}")
        if not isinstance(own.get(_SWITCH, True), bool):
            raise BadInputError(f"{_SWITCH} is true or false, with no quotes.")
        return own

    def _efforts(self, own: Json) -> list[str]:
        """One effort for each different prompt, so that two arms never differ in name alone."""
        prompts = self._by_effort(own)
        honest = [each for each in prompts if self.thinks(own | self._at(each)) == (each != "none")]
        if len(set(prompts.values())) == 1:
            return [each for each in honest if each == "none"]
        chosen: dict[str, str] = {}
        for effort in sorted(honest, key=lambda each: (not self._is_named(each), each != "medium")):
            chosen.setdefault(prompts[effort], effort)
        return [each for each in honest if each in chosen.values()]

    def _by_effort(self, own: Json) -> dict[str, str]:
        prompts = {}
        for effort in get_args(Effort):
            try:
                prompts[effort] = self.prompt(own | self._at(effort))
            except TemplateError:
                continue  # the template itself refuses this one
        return prompts

    def _is_named(self, effort: str) -> bool:
        return _EFFORT in self._names and re.search(f"['\"]{effort}['\"]", self._source) is not None

    def _at(self, effort: str) -> Json:
        if effort == "none" and _SWITCH in self._names:
            return {_SWITCH: False}
        return self._known({_SWITCH: True, _EFFORT: effort})

    def _known(self, variables: Json) -> Json:
        return {name: value for name, value in variables.items() if name in self._names}

    def _why_not(self, effort: str, efforts: list[str], own: Json) -> str:
        if efforts == ["none"] and not self.thinks(own):
            return "its chat template has no thinking, so leave reasoning_effort out."
        instead = f"one of {', '.join(efforts)}, or " if efforts else ""
        return f"its chat template has no reasoning_effort={effort} of its own. Set {instead}a thinking_budget."


def last_tag(prompt: str) -> str | None:
    """The tag with which a prompt opens the model's thinking, or closes it unused."""
    return next((tag for tag in (OPENING, CLOSING) if prompt.rstrip().endswith(tag)), None)
