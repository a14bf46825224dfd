"""Does a small model answer more questions when it is shown a note?

This docstring is the pre-registration. It is frozen with the design below, before the first model call.

Existing data: none.

Conditions: a model is asked one question about each of 64 invented towns. Arm "open" is shown a note that holds the
answer, and arm "closed" is not.

Hypothesis: "open" gets more right. A reply is right if it includes the answer.

Exclusions: none. Sample size: up to 64 items, with four looks.
"""

from goalgraph import Difference, Items, Study, answer_prompt
from goalgraph.scorers import includes

study = Study(
    # Your data set: JSON Lines, JSON, CSV or Parquet. Add cluster="FIELD" if several items share a passage.
    items=Items("towns.jsonl", id="id"),
    # What is played for each item. This one fills in the arm's prompt and asks; it could be your own agent.
    subject=answer_prompt,
    # What each arm changes. Change one thing, so that a difference has one explanation.
    arms={
        "open": {"prompt": "{note}\n\n{question} Answer in a few words."},
        "closed": {"prompt": "{question} Answer in a few words."},
    },
    # How an answer is scored: by a rule, a Judge, or a function of your own.
    scorers={"correct": includes("answer", target="target")},
    # What you predict, and by how much. `goalgraph plan first` says whether these items can show that.
    hypotheses=[Difference("correct", higher="open", lower="closed", expect=0.3)],
    # The run stops as soon as the answer is clear, and p stays valid.
    looks=4,
    # Decides the order of the items, and every sampling seed.
    seed=1,
)
