"""The Workflows page says of a document what `goalgraph workflow run` says."""

import json

import pytest
from playwright.sync_api import expect

from goalgraph.cli.main import main
from goalgraph.workflow.templates.library import instantiate, shipped_templates, template_block
from support.browser import refusals, upload, visiting

TEMPLATE = shipped_templates()["review-loop"]
FILLED = instantiate(TEMPLATE, {slot.key: slot.example for slot in template_block(TEMPLATE).slots}).json
REFUSED = {
    "E_IS_TEMPLATE": TEMPLATE.json,
    "E_UNFILLED_SLOT": instantiate(TEMPLATE, {}).json,
    "no entry node": FILLED | {"nodes": [], "edges": [], "loops": [], "policies": []},
}


@pytest.fixture
def page(browser, served):
    with visiting(browser, served.url) as page:
        page.goto("/workflows")
        yield page


def check(page, document):
    upload(page, "Check a document", "mine.json", json.dumps(document).encode())


def test_a_document_that_run_refuses_is_refused_in_the_same_words(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for reason, document in REFUSED.items():
        (tmp_path / "mine.json").write_text(json.dumps(document))
        assert main(["workflow", "run", "mine.json", "model=scripted"]) == 2
        check(page, document)
        refusal = page.locator("#workflow .notice")
        expect(refusal).to_contain_text(reason)
        assert refusal.text_content() in capsys.readouterr().err
        expect(page.locator("#workflow [data-kind=good]")).to_have_count(0)
    check(page, FILLED)
    expect(page.locator("#workflow [data-kind=good]")).to_be_visible()


def test_neither_the_last_result_nor_the_last_failure_stays_over_the_next_upload(page):
    check(page, FILLED)
    passed, failure = page.locator("#workflow [data-kind=good]"), page.get_by_role("alert")
    expect(passed).to_be_visible()
    held = []
    page.route("**/inspect", lambda route: held.append(route))
    with page.expect_request("**/inspect"):
        check(page, FILLED)
    expect(page.locator("#workflow")).to_have_text("Checking mine.json…")
    held.pop().fulfill(status=413, json={"error": "It is too large."})
    expect(failure).to_contain_text("It is too large.")
    expect(passed).to_have_count(0)
    refusals(page)

    page.unroute("**/inspect")
    check(page, FILLED)
    expect(passed).to_be_visible()
    expect(failure).to_have_count(0)
