"""The kinds of word that a rule can ask about. Only whole words match."""


def _listed(text: str) -> frozenset[str]:
    return frozenset(text.split())


COLOURS = _listed(
    """amber beige black blue bronze brown charcoal copper cream crimson gold golden gray green grey indigo
    ivory lavender lilac maroon navy ochre olive orange pink purple red scarlet silver teal turquoise violet
    white yellow"""
)
# May is left out, since it is far more often a verb.
TIME_WORDS = _listed(
    """monday tuesday wednesday thursday friday saturday sunday january february march april june july august
    september october november december spring summer autumn winter afternoon daily dawn dusk earlier evening
    hour later midnight minute month monthly morning night noon recently second soon today tomorrow week
    weekend weekly year yesterday"""
)
NUMBER_WORDS = _listed("one two three four five six seven eight nine ten eleven twelve")
FIRST_PERSON = _listed("i i'd i'll i'm i've me mine my myself we we'd we'll we're we've us our ours ourselves")
