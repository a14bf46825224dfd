"""The manual's tables of names are complete, and its limits are the source's."""

import re
from dataclasses import fields
from inspect import signature
from typing import get_args

import pytest

from goalgraph import Study, declare
from goalgraph.agent.graph import graphml, xml_text
from goalgraph.agent.records.outcomes import OUTCOMES
from goalgraph.agent.records.rows import TurnRow
from goalgraph.agent.settings import AgentSettings
from goalgraph.items import files as data_files
from goalgraph.models.settings import ModelSettings
from goalgraph.plan.checks import MAX_SESSIONS
from goalgraph.plan.settings import RunnerSettings
from goalgraph.plan.sweep import MAX_CELLS
from goalgraph.web import guard
from goalgraph.web.api.chats import Said
from goalgraph.web.chats.storage import records
from goalgraph.workflow.document import files as document
from goalgraph.workflow.engine.files import MAX_FILES
from goalgraph.workflow.mermaid import parser
from goalgraph_analysis import conditions
from goalgraph_analysis.tabular import json_stream, packing, reader, sessions
from goalgraph_analysis.tabular.logs.run import MAX_SCORES
from support.lab import REPO
from support.manual import PAGES


def page(name):
    return PAGES[name].read_text(encoding="utf-8")


def longest(text_type):
    return min(each.max_length for each in get_args(text_type) if getattr(each, "max_length", None))


@pytest.mark.parametrize(
    ("name", "names"),
    [
        ("studies.md", [field.name for field in fields(Study)]),
        ("studies.md", [path.stem for path in (REPO / "studies").glob("*.py")]),
        ("settings.md", [path.stem for path in (REPO / "conf").glob("*/*.yaml")]),
        ("own-subject.md", list(signature(declare).parameters)),
        ("settings.md", [*AgentSettings.model_fields, *ModelSettings.model_fields]),
        ("settings.md", [f"runner.{name}" for name in RunnerSettings.model_fields]),
        ("columns.md", [*OUTCOMES, *(field.name for field in fields(TurnRow))]),
    ],
)
def test_every_name_is_documented(name, names):
    assert [each for each in names if not re.search(f"`{re.escape(each)}[`=]", page(name))] == []


def test_the_stated_limits_are_the_sources():
    rows = re.findall(r"^\| (.+) \| (\d.*) \|$", page("limits.md").partition("## Input limits")[2], re.MULTILINE)
    stated = {name: re.findall(r"\d+", text.replace(",", "").replace(" MB", "000000")) for name, text in rows}
    assert {name: list(map(int, numbers)) for name, numbers in stated.items()} == {
        "A plan": [MAX_SESSIONS],
        "Factors, or a sweep": [MAX_CELLS],
        "A data set": [data_files.MAX_BYTES, data_files.MAX_ITEMS],
        "A tripwire's condition": [conditions._LONGEST],
        "A table for `analyze`": [reader.MAX_BYTES, reader.MAX_ROWS, reader.MAX_CELLS, sessions.MAX_ARMS],
        "A log for `analyze`": [reader.MAX_ROWS, MAX_SCORES, json_stream.MAX_VALUE_CHARACTERS, packing.MAX_GROWTH],
        "A workbook for `analyze`": [reader.MAX_UNPACKED_BYTES, reader.MAX_SHEET_CELLS],
        "A GraphML file": [graphml.MAX_BYTES, xml_text.MAX_ELEMENTS, xml_text._MAX_DEPTH],
        "A workflow document": [document.MAX_BYTES, document.MAX_DEPTH, *document.CAPS.values()],
        "Its loops' members, groups' members and stops": [document.MAX_LISTED],
        "A Mermaid flowchart": [parser.MAX_CHARACTERS, parser._MAX_WRITTEN],
        "A workflow's folder": [MAX_FILES],
        "A request to the web app": [guard.MAX_BODY_BYTES, guard.MAX_UPLOAD_BYTES],
        "A chat": [records.MAX_AGENTS, records.MAX_TEXT_CHARS],
        "A chat's text": [longest(Said), longest(records.Name)],
    }
