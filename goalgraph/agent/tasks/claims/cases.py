"""The moves that holdouts are drawn from: many of each kind, crowded about the edges of the hidden rules.

Each is a move that a player could make, so no holdout turns on a difference that play cannot reveal.
"""

from collections.abc import Iterator, Sequence
from random import Random

LISTENER = "Tamsin"
_WORDS = """
    abbey about accent adopt aerial aloha almost anchor area arena audio banana beefy begin billow biopsy bookkeeper
    bureau cabbage canoe chilly chimp civic coffee comic crypt dazzled deity dirty eagle echo effort eerie empty
    equation fizz floor flurry forty fox ghost glossy going gym health hippo idea igloo inn iris jazz jigsaw kayak
    knot lamp lemon level llama loyal meadow mosquito museum myth nation nylon oasis oboe ocean orchard ox pizza
    plump potato puppy queue quiz radar rhythm river sausage scissors sky spoon street strength syrup tattoo thought
    toast tulip umbrella unusual up vacuum violin walrus window wolf yacht yearly yoyo zebra zoo""".split()  # noqa: SIM905
_OPENERS = """
    The The The A Any Each Every Our My Your That This Their Then Its One Another Only Uncle's Some Somebody's
    Anybody's""".split()  # noqa: SIM905
_QUALITIES = ("big", "shy", "old", "odd", "tiny", "bored", "sleepy", "curious", "cheerful", "talkative")
_NOUNS = ("ox", "cat", "owl", "bee", "goat", "aunt", "tiger", "sailor", "teacher", "musician", "astronaut")
_VERBS = ("ran", "sat", "ate", "hid", "sang", "came", "slept", "waited", "tumbled", "wandered", "whispered")
_PLACES = (
    *("by the sea", "in a tent", "at the top", "up", "alone", "with me", "near us", "on my roof", "as you did"),
    *("to the theatre", "as the goat sang", "by your yard", "so so well", "at the entrance", "for someone"),
)
_TAGS = ("too", "alas", "I hear", "you say", "it seems", "they think", "of course", "apparently", "after all")
_LEADS = (
    *("Please listen.", "Thanks.", "Thank you.", "Really?", "Guess what?", "Hello!", "Sorry.", "I'm sure."),
    *(f"{LISTENER}!", f"Hi {LISTENER}."),
)
_SIGN_OFFS = ("Look, please.", "Many thanks.", f"Bye, {LISTENER}.", "Right?", "Goodbye.")


def triples() -> Iterator[str]:
    rng = Random("triples")
    for _ in range(500):
        x, y, z = (rng.randint(1, rng.choice((9, 50, 100, 100))) for _ in range(3))
        spread = rng.randint(19, 22)
        shapes = (
            [x, y, z],
            [x, y, x + y],
            [x, y, x + y + rng.choice((-1, 1))],
            [x, x, rng.choice((x, x + 1, y, z))],
            [x, x + rng.choice((1, 2, y)), x + rng.choice((2, 3, 4))],
            [x, x + rng.randint(0, spread), x + spread],
        )
        for shape in shapes:
            if all(1 <= each <= 100 for each in shape):
                yield ", ".join(map(str, shape if rng.random() < 0.3 else rng.sample(shape, 3)))


def words() -> Iterator[str]:
    """Real words, and respellings of them: the keeper has no dictionary."""
    rng = Random("words")
    for word in _WORDS:
        at, ordered = rng.randrange(len(word)), "".join(sorted(word))
        yield from (word, word[::-1], word + word[0], word[: at + 1] + word[at:], word + rng.choice(_WORDS))
        yield from (ordered, "".join(sorted(set(word + "t"))), ordered + rng.choice("aem"), word[-1] + ordered)
        yield from ((word + rng.choice(_WORDS))[:length] for length in (2, 5, 6, 7))


def sentences() -> Iterator[str]:
    rng = Random("sentences")
    yield from (_sentence(rng, rng.choice((0.25, 0.5, 0.75))) for _ in range(3000))
    yield from (_fragment(rng) for _ in range(300))


def messages() -> Iterator[str]:
    rng = Random("messages")
    for _ in range(1500):
        parts = (_maybe(rng, 0.5, _LEADS), _sentence(rng, rng.choice((0.2, 0.5))), _maybe(rng, 0.25, _SIGN_OFFS))
        yield " ".join(filter(None, parts))
    yield from (*_LEADS, *_SIGN_OFFS)


def _sentence(rng: Random, fullness: float) -> str:
    """`fullness` is the chance of each optional part, so that both bare and crowded sentences are common."""
    count = rng.choice((rng.choice(sorted(NUMBER_WORDS)), rng.randint(2, 99)))
    parts = (
        rng.choice(_OPENERS),
        _maybe(rng, fullness / 2, _QUALITIES),
        _maybe(rng, fullness, sorted(COLOURS)),
        rng.choice(_NOUNS),
        rng.choice(_VERBS),
        _maybe(rng, fullness, _PLACES),
        _maybe(rng, fullness / 3, [f"at gate {count}"]),
        _maybe(rng, fullness, sorted(TIME_WORDS)),
    )
    clauses = (" ".join(filter(None, parts)), _maybe(rng, fullness, _TAGS))
    return ", ".join(filter(None, clauses)) + rng.choice("???..!")


def _fragment(rng: Random) -> str:
    """Much in few words, so that no rule can pass by asking for a long sentence."""
    thing = " ".join(filter(None, [rng.choice(sorted(COLOURS)), _maybe(rng, 0.5, _NOUNS)]))
    return thing + rng.choice((" ", ", ")) + rng.choice(sorted(TIME_WORDS)) + rng.choice("??.")


def _maybe(rng: Random, chance: float, options: Sequence[str]) -> str:
    return rng.choice(options) if rng.random() < chance else ""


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
