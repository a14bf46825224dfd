"""What counts as a model's answer."""

from goalgraph.session import Reply


def answer_in(reply: Reply) -> str:
    """Nothing, if the model or its provider declined: neither those words nor any before them are a move."""
    return "" if reply.refusal or reply.finish_reason == "refusal" else reply.text
