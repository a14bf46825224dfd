"""Is the longer prompt's answer preferred?"""

from goalgraph import Items, Judge, Preference, Study, answer_prompt

study = Study(
    subject=answer_prompt,
    items=Items([{"id": "x", "page": 1}, {"id": "y", "page": 2}], id="id", cluster="page"),
    factors={"prompt": ["Say {id}, please.", "{id}"]},
    scorers={"polite": Judge("Is it polite?", of="answer")},
    hypotheses=[Preference("Which is better?", of="answer", higher="Say {id}, please.", lower="{id}")],
    looks=2,
)
