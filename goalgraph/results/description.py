"""A plan in words: its size, its arms, and what is about to run."""

import textwrap

from goalgraph._util.values import flatten, show
from goalgraph.plan.plan import Plan
from goalgraph.plan.prepare import PreparedStudy
from goalgraph.plan.settings import differing_settings, shared_settings, with_fallbacks_by_name
from goalgraph.results.shown_settings import has_judge, shown
from goalgraph.session import Json
from goalgraph.store.folder import Folder
from goalgraph_analysis.report.content import Table
from goalgraph_analysis.report.terminal import format_table
from goalgraph_analysis.report.wording import counted, printable

FEW_UNITS = 30  # below this, no test of a difference has 80% power for a medium one
FEW_CLUSTERS = 6  # below this, flipping their signs cannot reach p = 0.05
_LONGEST_VALUE = 200
_GLUE = "\0"  # stands in for the spaces that a line may not break at


def difference_table(arms: dict[str, Json]) -> Table:
    rows = [[name, *(show(settings.get(name)) for settings in arms.values())] for name in differing_settings(arms)]
    return Table(["setting", *arms], rows)


def size_in_words(plan: Plan) -> str:
    items = plan.item_count and plan.item_count - len(plan.left_out)
    factors = {"arm": len(plan.arms), "replicate": plan.replicates, "item": items}
    product = " x ".join(counted(count, noun) for noun, count in factors.items() if count is not None)
    product += f" of {plan.item_count:,}" if plan.left_out else ""
    sessions = counted(len(plan.arms) * plan.replicates * (items or 1), "session")
    looks = f" at most, with {len(plan.blocks_by_look())} looks" if plan.looks else ""
    staged = sum(stage.sessions for stage in plan.stages.values())
    return f"{product} = {sessions}{looks}" + ", chained" * plan.chain + f", after {staged} in stages" * bool(staged)


def items_in_words(plan: Plan) -> str:
    """What `Items` read and drew. It is empty for a plain list."""
    if not (source := plan.item_source):
        return ""
    parts = [f"{source['read']:,} read"]
    parts += [f"{plan.item_count:,} drawn with the seed {plan.seed}"] * bool(source["sample"])
    parts += [f"in {counted(len(set(plan.item_clusters or ())), 'cluster')} by '{source['cluster']}'"] * bool(
        source["cluster"]
    )
    return ", ".join(parts + [f"named by '{source['id']}'"] * bool(source["id"]))


def unit_noun(plan: Plan) -> str:
    return "item" if counts_items(plan) else plan.design().unit


def counts_items(plan: Plan) -> bool:
    design = plan.design()
    return design.unit == "item" or (design.shared_items and plan.replicates == 1)


def few_units_warning(plan: Plan) -> str:
    """It gives no power, since working that out would keep the first call waiting."""
    if plan.kind != "registered" or plan.simulated or not plan.hypotheses:
        return ""
    clusters, units = len(plan.cluster_sizes()), plan.units_per_arm()
    if units >= FEW_UNITS and not 0 < clusters < FEW_CLUSTERS:
        return ""
    size = f"{counted(units, unit_noun(plan))} an arm" + f" in {counted(clusters, 'cluster')}" * bool(clusters)
    return f"Warning: with {size}, only a large effect can show, if any. `goalgraph plan` says how many you need.\n"


def describe_run(prepared: PreparedStudy, folder: Folder | None) -> str:
    plan = prepared.plan
    is_judged = has_judge(plan)
    settings = {
        owner: shown(with_fallbacks_by_name(flatten(own)), is_judged=is_judged)
        for owner, own in prepared.settings.items()
    }
    arms = {arm: settings[arm] for arm in plan.arms}
    labels = ["simulated"] * plan.simulated + ["exploratory"] * (plan.kind != "registered")
    title = ", ".join([*([folder.name] if folder else []), f"plan {plan.fingerprint[:12]}", *labels])
    differences = difference_table(arms)
    cut = Table(differences.header, [[_shorten(cell) for cell in row] for row in differences.rows])
    shared = {name: value for name, value in shared_settings(arms).items() if value not in (None, "", {}, [])}
    blocks = [
        f"{printable(plan.study)} ({title}): {size_in_words(plan)}",
        *[f"Items: {printable(items_in_words(plan))}"] * bool(plan.item_source),
        f"Settings in every arm:\n{_listing(shared)}",
        f"What differs between arms:\n{format_table(cut)}" if cut.rows else "No setting differs between arms.",
    ]
    if plan.scorers:
        lines = (printable(f"  {name}: {_shorten(each.words)}") for name, each in plan.scorers.items())
        blocks.append("\n".join(["Scorers:", *lines]))
    for name in plan.stages:
        own = {key: value for key, value in settings[name].items() if value not in (shared.get(key), None, "", {}, [])}
        blocks.append(f"Stage {printable(name)} is played first, with:\n{_listing(own) or '  the same settings'}")
    return "\n\n".join([*blocks, *map(printable, prepared.notes)]) + "\n"


def _listing(settings: Json) -> str:
    """A paragraph of NAME=VALUE for the subject's settings, and one for each block."""
    groups: dict[str, list[str]] = {}
    for name, value in settings.items():
        pair = printable(f"{name}={_shorten(show(value))}").replace(" ", _GLUE)
        groups.setdefault(name.rpartition(".")[0], []).append(pair)
    wrapper = textwrap.TextWrapper(110, "  ", "  ", break_long_words=False, break_on_hyphens=False)
    return "\n".join(wrapper.fill("  ".join(pairs)) for pairs in groups.values()).replace(_GLUE, " ")


def _shorten(text: str) -> str:
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}... ({len(text):,} characters)"
