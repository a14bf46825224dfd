"""Does a fact graph answer multi-hop questions better than reading the documents whole?

Run it with task_data=FILE, once for HotpotQA's distractor dev set and once, under another --name, for MuSiQue's.

Existing data: with GPT-4, AriGraph's authors report F1 of 69.9 against 68.4 for the full context on HotpotQA, and 47.4
against 42.7 on MuSiQue; retrieval by BM25 had 58.5 and 31.1. Their code pools F1 over questions, and does not follow
the official rules. Our only data are exploratory runs of a 360M-parameter model, used to settle the prompts.

Conditions: a block is one question, and memory starts empty for each. "full_context" sees all of the question's
paragraphs. "arigraph", "rag" and "summary" see the question and at most 3,000 characters from their memory, with at
most three whole paragraphs. "closed_book" sees the question alone, and shows what the model knew already. One model
at temperature 0 reads and answers in every arm. "rag" and "summary" know the question as they read, since they must
judge what matters. "arigraph", as in the paper, extracts facts without it, and uses it only to search them. That
difference favours the two baselines.

Primary outcome: f1, by the benchmark's official rules. A reply in another form is scored as it stands.

Hypotheses: "arigraph" has a higher f1 than "full_context", than "rag" and than "summary". Each is a sign-flip test of
the differences within questions, Holm-adjusted. Exact match and "closed_book" are described, and not tested.

Tripwires: nine answers in ten have the form asked for. The automatic ones require each memory to have worked and
reached the prompt, and the paragraphs to have been hidden from the arms that have one.

Exclusions: MuSiQue's unanswerable questions, as in its official score. A session lost to a provider takes its question
out of that arm's tests.

Sample size: 200 questions, as in the paper, drawn without replacement in a fixed order. We plan for a gap of 0.1 with a
standard deviation of 0.4 between the arms of a question. The published gaps to the full context are smaller than that,
so this study would probably not detect them.
"""

from goalgraph import SignFlip, Study, Tripwire

study = Study(
    base={
        "task": "qa",
        "arm": "off",
        "context_window": 1,
        "observation_recall_chars": 3000,
        "observation_recall_k": 3,
        "actor.temperature": 0,
    },
    arms={
        "arigraph": {"observation_memory": "arigraph"},
        "rag": {"observation_memory": "rag"},
        "summary": {"observation_memory": "summary"},
        "full_context": {"context_window": 0},
        "closed_book": {},
    },
    replicates=200,
    seed=1,
    hypotheses=[
        SignFlip("f1", higher="arigraph", lower=baseline, expect=(0.1, 0.4))
        for baseline in ("full_context", "rag", "summary")
    ],
    tripwires=[Tripwire("actor_usable", at_least=0.9)],
)
