"""Uses the workflow editor as a person does: by what its controls are called."""

import json
import re

from playwright.sync_api import expect

from support.browser import button, downloaded, from_menu, upload

_OWN_ROWS = ("id", "kind", "name", "from", "to")


class Editor:
    def __init__(self, page):
        self.page = page
        self.fields = page.locator("#fields")
        self.findings = page.get_by_role("region", name="Findings")

    def open_new(self):
        self.page.goto("/workflows")
        self.page.get_by_role("link", name="New workflow", exact=True).click()
        return self.ready()

    def open_file(self, content):
        self.page.goto("/workflows")
        upload(self.page, "Open a file", "mine.grooph.json", content)
        return self.ready()

    def store(self, document):
        """Saves it without a page, which is quicker. Gives its key."""
        return self.page.request.post("/workflows/saved", data={"text": json.dumps(document)}).json()["key"]

    def open_saved(self, document):
        self.page.goto(f"/workflows/editor?saved={self.store(document)}")
        return self.ready()

    def ready(self):
        expect(self.page.locator("#editor")).to_have_attribute("aria-busy", "false")
        return self

    def figure(self, id):
        return self.page.locator(f"#canvas [data-id='{id}']")

    def field(self, label, within=None):
        return (within or self.fields).get_by_label(label, exact=True)

    def group(self, name, within=None):
        return (within or self.fields).get_by_role("group", name=name, exact=True)

    def select(self, label):
        self.ready().page.get_by_label("Selected").select_option(label=label)
        self.ready()

    def add(self, what):
        button(self.page, f"Add {what}").click()
        self.ready()

    def add_node(self, kind):
        from_menu(self.page, "Add node", kind.replace("-", " "))
        self.ready()

    def drag(self, source, target=None, by=(0, 0)):
        """From the middle of one thing to that of another, or by so many pixels."""
        self.ready()
        (x, y), (to_x, to_y) = _middle(source), _middle(target or source)
        self.page.mouse.move(x, y)
        self.page.mouse.down()
        self.page.mouse.move(to_x + by[0], to_y + by[1], steps=2)
        self.page.mouse.up()

    def type_in(self, label, text, within=None):
        self.field(label, within).fill(text)
        self.field(label, within).blur()

    def name(self, part):
        if "name" in part:
            self.type_in("Name", part["name"])
        self.type_in("Id", part["id"])

    def enter(self, values, within=None, skipping=_OWN_ROWS):
        """Types plain values, lists of text and optional objects, each into the field that has its key's name."""
        for key, value in values.items():
            label = {"n": "Passes"}.get(key) or re.sub("(?=[A-Z])", " ", key).capitalize()
            if key in skipping:
                continue
            if isinstance(value, dict):
                button(within or self.fields, f"Add {label.lower()}").click()
                self.enter(value, self.group(label, within), ())
            elif isinstance(value, list) and isinstance(value[0], dict):
                noun = {"inspects": "Evidence", "stops": "Stop"}[key]
                for number, item in enumerate(value, 1):
                    button(within or self.fields, f"Add {noun.lower()}").click()
                    self.enter(item, self.group(f"{noun} {number}", within), ())
            elif (control := self.field(label, within)).evaluate("each => each.tagName") == "SELECT":
                control.select_option(label=value)
            elif value is True:
                control.check()
            else:
                control.fill("\n".join(value) if isinstance(value, list) else str(value))

    def save(self):
        button(self.page, "Save").click()
        expect(self.page.locator("#state")).to_have_text("Saved")
        return self.key

    @property
    def key(self):
        return re.search("saved=([0-9a-f]+)", self.page.url)[1]

    def download(self):
        button(self.page, "More").click()
        return downloaded(self.page, self.page.get_by_role("menuitem", name="Download")).path().read_bytes()

    def document(self):
        return json.loads(self.download())


def _middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
