"""How fast models on this machine read and write: `python local_models.py local/ORG/NAME gguf/PATH`.

Each reads eight unlike prompts at once and writes one token; then it reads eight short ones and writes 48 tokens each.
"""

import sys
from tempfile import TemporaryDirectory
from time import perf_counter

import goalgraph
from goalgraph import Reply, Session, Study

AT_ONCE = 8
WORDS = "apple river stone cloud paper horse glass field table music winter garden".split()  # noqa: SIM905


def at_once(session: Session, words: int, tokens: int) -> tuple[list[Reply], float]:
    def ask(branch: Session) -> Reply:
        story = " ".join(branch.rng.choices(WORDS, k=words))
        messages = [
            {"role": "system", "content": "/system_override /no_think"},
            {"role": "user", "content": f"{story}: tell a long story."},
        ]
        return branch.ask("actor", messages, max_tokens=tokens)

    start = perf_counter()
    replies = session.in_parallel({str(number): ask for number in range(AT_ONCE)}, at_once=AT_ONCE)
    return list(replies.values()), perf_counter() - start


def play(session: Session) -> dict[str, float]:
    session.ask("actor", [{"role": "user", "content": "Hello."}], max_tokens=1)  # so that the model is loaded
    replies, seconds = at_once(session, words=80, tokens=1)
    reading = sum(each.input_tokens - each.cached_tokens for each in replies) / seconds
    replies, seconds = at_once(session, words=2, tokens=48)
    return {"reading": reading, "writing": sum(each.output_tokens for each in replies) / seconds}


def main() -> None:
    for model in sys.argv[1:]:
        with TemporaryDirectory() as store:
            study = Study(subject=play, arms={"only": {"actor.model": model}}, plan="A benchmark, not an experiment.")
            row = goalgraph.run(study, f"store={store}", "runner.mlflow=off", pilot=True).sessions.iloc[0]
        print(f"{model}: reads {row.reading:.0f} tokens a second, and writes {row.writing:.1f}")


if __name__ == "__main__":
    main()
