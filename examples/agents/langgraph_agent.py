"""Does a hint to go step by step help an agent with questions that take two look-ups?

The agent is a LangGraph loop of a model and a staff directory. It is asked who manages the manager of eight people.
We predict more right answers with the hint.
"""

from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langsmith import tracing_context

from goalgraph import McNemar, Study

STAFF = {"Ada": "Ines", "Ben": "Ines", "Cleo": "Jon", "Dev": "Jon", "Eva": "Kofi", "Finn": "Kofi", "Gus": "Lena"}
STAFF |= {"Hana": "Lena"}
MANAGERS = STAFF | {"Ines": "Mira", "Jon": "Noor", "Kofi": "Otto", "Lena": "Priya"}


@tool
def get_manager(name: str) -> str:
    """Get the name of a person's manager."""
    return MANAGERS.get(name, "There is no such person.")


def build_agent(llm):
    def call_model(state: MessagesState):
        return {"messages": [llm.bind_tools([get_manager]).invoke(state["messages"])]}

    graph = StateGraph(MessagesState)
    graph.add_node("model", call_model)
    graph.add_node("tools", ToolNode([get_manager]))
    graph.add_edge(START, "model")
    graph.add_conditional_edges("model", tools_condition)
    graph.add_edge("tools", "model")
    return graph.compile()


def play(session):
    question = f"Who manages {session.item}'s manager?{session.config.hint}"
    answer = ""  # which stands if the agent meets its limit
    with session.endpoint() as model, tracing_context(enabled=False):  # whatever LANGSMITH_TRACING says
        agent = build_agent(ChatOpenAI(model=model.name, base_url=model.base_url, api_key=model.api_key))
        answer = agent.invoke({"messages": [{"role": "user", "content": question}]})["messages"][-1].text
    return {"answer": answer, "correct": MANAGERS[MANAGERS[session.item]] in answer}


study = Study(
    subject=play,
    items=list(STAFF),
    base={"limits.calls": 5},
    arms={"plain": {"hint": ""}, "hinted": {"hint": " Look up one person at a time."}},
    hypotheses=[McNemar("correct", higher="hinted", lower="plain")],
)
