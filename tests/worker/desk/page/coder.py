"""A coder at the page, in a real browser."""

from playwright.sync_api import expect

from tests.services import wait_for
from tests.worker.desk.running import current

expect.set_options(timeout=60_000)

PASSWORD = "a long enough password"


class Coder:
    def __init__(self, browser, desk, name, **options):
        self.page = browser.new_page(**{"locale": "en-GB"} | options)
        self.problems, self.last_key = [], None
        self.page.on("pageerror", lambda error: self.problems.append(error))
        self.page.on("dialog", lambda dialog: self.problems.append(dialog))
        self.page.on("request", lambda r: r.url.startswith(desk.url) or self.problems.append(r.url))
        self.page.goto(desk.url)
        self.sign_in(name)

    def sign_in(self, name):
        expect(self.page.locator("#sign-in")).to_be_visible()
        for text, key in [(name, "Tab"), (PASSWORD, "Enter")]:
            self.page.keyboard.insert_text(text)
            self.page.keyboard.press(key)
        self.sees("#figures", "")
        expect(self.page.locator("#mark-all:enabled, #rows .empty").first).to_be_visible()
        self.press("l", "Enter")

    def press(self, *keys):
        for key in keys:
            if key == self.last_key and key in "12345ng":
                self.page.wait_for_timeout(300)  # or it is a double press
            self.page.keyboard.press(key)
            self.last_key = key
            expect(self.page.locator("body[aria-busy=true]")).to_have_count(0)

    def sees(self, selector, text):
        expect(self.page.locator(selector).filter(has_text=text).first).to_be_visible()

    def look_up(self, text, *counts):
        """Narrows the list, until it has rows with these numbers of entries."""
        self.press("l")
        self.page.keyboard.insert_text(text)
        self.press("Enter")
        expect(self.page.locator("#rows .count")).to_have_text([str(count) for count in counts])
        self.press("l", "Enter")  # rows that came one by one have moved the selection off the first

    def go_to(self, view):
        self.page.locator("#views button", has_text=view).click()
        expect(self.page.locator("body[aria-busy=true]")).to_have_count(0)

    def search(self, text, code):
        self.press("/")
        self.page.keyboard.insert_text(text)
        self.sees("#options .selected", code)


def findings(settings, *ids, status):
    """Waits until the entries have that status on `problem-normalized`."""

    def there():
        results = current(settings)
        return all(results.get(i, {}).get("status") == status for i in ids) and results

    results = wait_for(there)
    return [finding for entry_id in ids for finding in results[entry_id]["findings"]]
