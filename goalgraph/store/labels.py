"""The sessions that were drawn to check a judge, and the labels that they were given. Both are only ever added to."""

from contextlib import closing
from dataclasses import dataclass, field

from goalgraph.runtime.journal import JournalWriter
from goalgraph.session import Json
from goalgraph.store.folder import Folder
from goalgraph.store.seals import Seals, read_log


@dataclass
class Sample:
    """One judge's.

    Attributes:
        terms: The judge's arguments, as the labeller was given them.
        sessions: The id of each that was drawn, by its code in the file.
        labels: By session. Yes is 1. Of two answers, it is the share that this session's won.
        drafts: Likewise, those made in the browser and not yet read. No result shows them, so they may be corrected.
        departures: What was done once labels had been read, and so once the corrected result could be seen.
    """

    terms: Json
    sessions: dict[str, str] = field(default_factory=dict)
    labels: dict[str, float] = field(default_factory=dict)
    drafts: dict[str, float] = field(default_factory=dict)
    departures: list[str] = field(default_factory=list)

    @property
    def made(self) -> dict[str, float]:
        return self.drafts | self.labels


def read_samples(folder: Folder) -> dict[str, Sample]:
    """By the name of the scorer."""
    samples: dict[str, Sample] = {}
    for entry in read_log(folder.labels):
        if "drawn" in entry:
            sample = samples.setdefault(entry["scorer"], Sample(entry["terms"]))
            if sample.labels:
                size = len(sample.sessions)
                sample.departures.append(f"the sample was raised from {size:,} to {size + len(entry['drawn']):,}")
            sample.sessions |= entry["drawn"]
        elif "drafts" in entry:
            if entry["scorer"] in samples:
                samples[entry["scorer"]].drafts |= entry["drafts"]
            continue
        elif sample := samples.get(entry["scorer"]):  # type: ignore[assignment]
            if changed := [each for each, label in entry["labels"].items() if sample.labels.get(each, label) != label]:
                sample.departures.append(f"{len(changed):,} of them changed")
            sample.labels |= entry["labels"]
        if "reason" in entry and sample and sample.departures:
            sample.departures[-1] += f' ("{entry["reason"]}")'
    for sample in samples.values():
        sample.drafts = {each: label for each, label in sample.drafts.items() if each not in sample.labels}
    return samples


def add_to_sample(folder: Folder, scorer: str, reason: str | None, **fields: object) -> None:
    """`fields` are the `terms` and the sessions `drawn`, or else some `labels` or `drafts`."""
    with closing(JournalWriter(folder.labels)) as log:
        log.start(scorer=scorer, **fields, **({"reason": " ".join(reason.split())} if reason else {}))
    Seals(folder).seal([folder.labels.name])
