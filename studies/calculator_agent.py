"""Does a calculator earn its tokens, for a LangGraph agent on a 3B model?

Existing data: three exploratory pilots, on items that this study leaves out. In the first, our engine held replies to
JSON while tools were on offer, and the agent only guessed; the engine now uses the model's own format. In the second,
of this design, the agent called its calculator in 5 of 6 sessions, and got 1 right with it and 0 without. The third had
a prompt that asked for each mass first. The agent then seldom used the tool, and got 2 of 12 right with it and 5
without, so that prompt was dropped. Without a tool, errors were mostly in the last division; with it, in the formula.

Conditions: LangGraph's prebuilt ReAct agent, unchanged, on SmolLM3-3B with thinking off. It is asked for carbon's share
of the mass of a compound, and is given the atomic weights. Arm "calculator" has that one tool, and arm "bare" has none.
Both have the same prompt, and at most six calls of 500 tokens. It needs langgraph and langchain-openai.

Items: real compounds, drawn at random from those of three or more elements in the `chemicals` package's short list.
Their ids, names and formulas are PubChem's (US National Library of Medicine).

Outcome: correct, which is whether the final number is within 0.05 of the percentage. An agent that meets its limit is
wrong. Tokens are reported, and not tested.

Hypothesis: more answers are correct with the calculator (two-sided).

Tripwire: at least half of the sessions of "calculator" call it.

Exclusions: none. Sample size: 104 compounds less those piloted, with four looks, for 80% power at a gain of 25 points.
"""

import ast
import csv
import operator
import re
from pathlib import Path
from typing import Any

from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.prebuilt import create_react_agent
from langsmith import tracing_context
from pydantic import SecretStr

from goalgraph import Difference, Items, Session, Study, Tripwire
from goalgraph.scorers import number

WEIGHTS = {"H": 1.008, "C": 12.011, "N": 14.007, "O": 15.999, "F": 18.998, "Na": 22.99, "Si": 28.085, "P": 30.974}
WEIGHTS |= {"S": 32.06, "Cl": 35.45, "K": 39.098, "Ca": 40.078, "Br": 79.904, "I": 126.9}
OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}
PROMPT = "Solve the problem, with brief working. End with 'Answer:' and the number."


def item_of(compound: dict[str, str]) -> dict[str, Any]:
    counts = {element: int(count or 1) for element, count in re.findall(r"([A-Z][a-z]?)(\d*)", compound["formula"])}
    masses = {element: count * WEIGHTS[element] for element, count in counts.items()}
    weights = ", ".join(f"{element} {WEIGHTS[element]}" for element in counts)
    question = "What percentage of the mass of {name}, {formula}, is carbon?".format(**compound)
    return {
        "id": compound["cid"],
        "question": f"{question} Give two decimals. Atomic weights: {weights}.",
        "target": round(100 * masses["C"] / sum(masses.values()), 3),
    }


def value_of(node: ast.expr) -> float:
    match node:
        case ast.Constant(value=int() | float() as value):
            return value
        case ast.BinOp(left, op, right) if type(op) in OPERATORS:
            return float(OPERATORS[type(op)](value_of(left), value_of(right)))
    raise ValueError("only numbers, brackets and + - * / are allowed")


@tool
def calculator(expression: str) -> str:
    """Evaluate arithmetic with numbers, brackets and + - * /."""
    try:
        return f"{value_of(ast.parse(expression.strip(), mode='eval').body):.6g}"
    except (SyntaxError, ValueError, ZeroDivisionError) as error:
        return f"Error: {error}"


def play(session: Session) -> dict[str, Any]:
    messages: list[Any] = []  # as far as the agent gets, if it meets its limit
    with session.endpoint() as model, tracing_context(enabled=False):
        llm = ChatOpenAI(model=model.name, base_url=model.base_url, api_key=SecretStr(model.api_key))
        agent = create_react_agent(llm, [calculator] if session.config.calculator else [], prompt=PROMPT)
        for state in agent.stream({"messages": [("user", session.item["question"])]}, stream_mode="values"):
            messages = state["messages"]
    is_answer = bool(messages) and messages[-1].type == "ai"
    return {"answer": messages[-1].text if is_answer else "", "tool_calls": sum(m.type == "tool" for m in messages)}


with Path(__file__).with_suffix("").joinpath("compounds.csv").open(encoding="utf-8") as file:
    ITEMS = [item_of(compound) for compound in csv.DictReader(file)]

study = Study(
    subject=play,
    items=Items(ITEMS, id="id", sample=104),
    base={"model": "smollm3-3b", "limits.calls": 6, "actor.max_tokens": 500},
    arms={"bare": {"calculator": False}, "calculator": {"calculator": True}},
    scorers={"correct": number("answer", within=0.05)},
    hypotheses=[Difference("correct", higher="calculator", lower="bare", expect=0.25)],
    tripwires=[Tripwire("tool_calls > 0", arm="calculator", at_least=0.5)],
    looks=4,
    seed=1,
)
