"""A chat's settings as a study file: they are one arm, and the same with the aim system switched is the other."""

import re
from string import Template

from pydantic import BaseModel

from goalgraph.agent.graph.names import aim_key
from goalgraph.errors import BadInputError
from goalgraph.models.settings import AUTO, OWN_DEFAULTS, ModelSettings
from goalgraph.plan.conf import literal
from goalgraph.session import Json, plain
from goalgraph.web.chats.settings.resolver import as_chat_agent
from goalgraph.web.chats.settings.servers import require_servers
from goalgraph.web.chats.storage.records import Agent
from goalgraph.web.chats.story import Story

# No one's text goes into the prose or a comment: it appears only as Python literals, in `base`.
_FILE = Template('''"""Does the aim system change how an agent plays?

Written from a chat's settings. This text is the pre-registration, so make it your own before `goalgraph run`.

Existing data: exploratory chats in the app.

Conditions: arm "off" has no aims, judge or graph, and arm "on" has them. Both start from empty graphs.$notes

Hypotheses: $hypotheses

Exclusions: none. Sample size: 20 sessions an arm; `goalgraph plan` says what that can detect.
"""

from goalgraph import $imports

study = Study(
    base=$base,
    arms={"off": {"aim_system": False}, "on": {"aim_system": True}},
    replicates=20,
    seed=1,
    hypotheses=[$tests],
)
''')
_LOOPS = 'MannWhitney("near_dup_rate", higher="off", lower="on")'
_SOLVES = 'Fisher("solved", higher="on", lower="off")'
_WRITTEN_APART = ("agents", "aim_system")
_STAND_IN_GOAL = "Hold your own in the conversation."


def study_text(story: Story) -> str:
    agents = [agent for agent in story.setup.agents if not agent.muted]
    if not agents:
        raise BadInputError("Every agent is muted, so the study would have nobody in it. Unmute one.")
    resolver, notes = story.resolver, []
    require_servers(story.setup, resolver.catalogue)
    casting = resolver.casting(story.setup, agents[0])
    models = dict(casting.models)
    base: Json = {"task": casting.settings.task} | _to_write(
        casting.settings, resolver.defaults.model_dump(mode="json")
    )
    base = {name: value for name, value in base.items() if name not in _WRITTEN_APART and not name.endswith("_sha256")}
    if not story.has_keeper:
        base["agents"], own_models = _speakers(story, agents)
        models |= own_models
        notes += ["A second agent stands in for the person. Give it a goal."] * (len(agents) == 1)
    elif agents[0].context_window not in (None, casting.settings.context_window):
        base["context_window"] = agents[0].context_window
        notes.append("The agent's own context window holds for the judge too.")
    if models["judge"] == models["actor"] and resolver.roles["judge"] == resolver.roles["actor"]:
        del models["judge"]  # so that it follows the actor, if the study is run on another model
    for role, model in models.items():  # left out, a temperature or a limit would be up to conf/ and the provider
        base[role] = _to_write(model, resolver.roles.get(role, {})) | model.model_dump(include=set(OWN_DEFAULTS))
    chosen = story.setup.actor.parameters() | (agents[0].parameters() if story.has_keeper else {})
    # So that the study, like the chat, can be moved to a model that refuses them.
    base["actor"] |= {name: AUTO for name in story.setup.automatic_in("actor") if name not in chosen}
    for name, value in base.items():
        literal(name, value)  # refuses what `goalgraph plan` would
    return _fill(base, notes, solvable=story.has_keeper)


def _speakers(story: Story, agents: list[Agent]) -> tuple[Json, dict[str, ModelSettings]]:
    """A study's `agents`, and the models of their roles."""
    speakers: Json = {}
    models = {"actor": story.resolver.model_of(story.setup)}
    for number, agent in enumerate(agents, 1):
        model = story.resolver.model_of(story.setup, agent)
        role = "actor" if model == models["actor"] else f"speaker_{number}"
        models[role] = model
        speaker = as_chat_agent(agent).model_copy(update={"role": role})
        speakers[_study_name(agent.agent_name, speakers)] = speaker.model_dump(exclude_defaults=True)
    if len(agents) == 1:
        speakers[_study_name(story.setup.user_name, speakers)] = {"goal": _STAND_IN_GOAL}
    return speakers, models


def _to_write(settings: BaseModel, at_start: Json) -> Json:
    """What is not a default, and what conf/ may have given another default."""
    own = settings.model_dump(exclude_defaults=True)
    if "api_base" in own:
        own |= dict.fromkeys(("api_key_env", "extra_headers"))  # or a key for conf/'s server would go to this one
    values = settings.model_dump(mode="json")
    return {name: value for name, value in values.items() if name in own or plain(at_start.get(name, value)) != value}


def _fill(base: Json, notes: list[str], *, solvable: bool) -> str:
    loops = "with the aim system, fewer moves are near-duplicates of earlier ones (near_dup_rate, Mann-Whitney)"
    return _FILE.substitute(
        notes="".join(f"\n{note}" for note in notes),
        hypotheses=loops + ",\nand more sessions are solved (solved, Fisher)" * solvable + ".",
        imports="Fisher, " * solvable + "MannWhitney, Study",
        base=_python(base, 1),
        tests=f"{_LOOPS}, {_SOLVES}" if solvable else _LOOPS,
    )


def _study_name(name: str, taken: Json) -> str:
    """In a study, a name is part of a file's name."""
    safe = " ".join(re.sub(r"[^\w -]", "", name).split())[:36].strip(" -") or "Agent"
    used = set(map(aim_key, taken))
    return next(each for each in (safe, *(f"{safe} {n}" for n in range(2, 99))) if aim_key(each) not in used)


def _python(value: object, depth: int) -> str:
    if not isinstance(value, dict):
        return repr(value)
    lines = [f"{'    ' * (depth + 1)}{name!r}: {_python(each, depth + 1)},\n" for name, each in value.items()]
    return f"{{\n{''.join(lines)}{'    ' * depth}}}"
