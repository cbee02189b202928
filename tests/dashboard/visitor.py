"""Someone at the dashboard, who finds things by the words on the page."""

from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote, urlsplit

from playwright.sync_api import expect

from tests.serving import KEY, wait_for

PATIENCE_MS = 90_000
MARKUP, FORMULA = "<img src=x onerror=alert(1)>", "=1+1"


class Visitor:
    def __init__(self, context):
        self.complaints, self._expected_failures = [], ()
        context.set_default_timeout(PATIENCE_MS)
        context.on("console", self._on_console)
        context.on("weberror", lambda error: self.complaints.append(error.error.stack))
        context.on("dialog", self._on_alert)
        context.on("request", self._on_request)
        self.page = context.new_page()
        self.main = self.page.locator("main:not([inert])")
        self.answer = self.main.locator(".answer h2")

    def _on_console(self, message):
        if message.location["url"].endswith("/favicon.ico"):
            return  # Chromium's own request, when a test opens a bare route; our pages name their icon
        if message.type in ("error", "warning") and not any(
            s in message.text for s in self._expected_failures
        ):
            self.complaints.append(f"{message.text} ({message.location['url']})")

    def _on_alert(self, alert):
        self.complaints.append(f"alert: {alert.message}")
        alert.dismiss()

    def _on_request(self, request):
        if urlsplit(request.url).hostname != "127.0.0.1":
            self.complaints.append(f"request to {request.url}")

    @contextmanager
    def expecting(self, *failures):
        """Chromium itself logs each request that fails, even one that the page handles."""
        self._expected_failures = failures
        yield
        self._expected_failures = ()

    @contextmanager
    def waiting_for(self, route):
        """The next request to the route reaches the service only when this block ends."""
        held = []
        self.page.route(route, lambda call: held.append(call) if not held else call.continue_())
        yield
        wait_for(lambda: self.page.evaluate("true") and held)
        held[0].continue_()

    def sign_in(self, url, key=KEY):
        self.page.goto(f"{url}/#key={quote(key)}")
        self.arrives_at("Overview")

    def arrives_at(self, title):
        expect(self.main.get_by_role("heading", level=1)).to_have_text(title)

    def opens(self, section, title=None):
        self.page.get_by_role("navigation", name="Sections").get_by_role("link", name=section).click()
        self.arrives_at(title or section)

    def goes_to(self, address, title):
        self.page.evaluate("address => { location.hash = address }", address)
        self.arrives_at(title)

    def button(self, name):
        return self.main.get_by_role("button", name=name, exact=True)

    def link(self, name):
        return self.main.get_by_role("link", name=name, exact=True).first

    def field(self, label):
        return self.main.get_by_label(label, exact=True)

    def row(self, text):
        return self.main.locator("tbody tr").filter(has_text=text)

    def sees(self, text):
        expect(self.page.get_by_text(text).first).to_be_visible()

    def scans_barcode(self, text):
        self.page.keyboard.type(f"{text}\n")

    def confirms(self, button, fields=()):
        """Fill in the open dialog, and press one of its buttons."""
        dialog = self.page.get_by_role("dialog")
        for label, value in dict(fields).items():
            control = dialog.get_by_label(label, exact=True)
            if isinstance(value, Path):
                control.set_input_files(value)
            elif control.evaluate("control => control.tagName") == "SELECT":
                control.select_option(value)
            else:
                control.fill(value)
        dialog.get_by_role("button", name=button, exact=True).click()
        expect(dialog).to_have_count(0)

    def downloads(self, name):
        with self.page.expect_download() as download:
            self.link(name).click()
        return Path(download.value.path()).read_bytes()

    def reads(self, name):
        """The text of the page that a link opens in a new tab."""
        with self.page.context.expect_page() as opened:
            self.link(name).click()
        with opened.value as tab:
            tab.wait_for_load_state()
            return tab.locator("body").inner_text()

    def drops(self, files):
        """Drop `{name: bytes}` on the page."""
        script = """files => {
            const transfer = new DataTransfer();
            for (const [name, bytes] of files) transfer.items.add(new File([new Uint8Array(bytes)], name));
            return transfer;
        }"""
        transfer = self.page.evaluate_handle(script, [[name, list(data)] for name, data in files.items()])
        self.main.dispatch_event("drop", {"dataTransfer": transfer})

    def starts_sample(self, sample, source, claimed, replicates, lot=""):
        self.opens("Samples")
        self.field("Measure with").select_option(source)
        self.field("Sample id").fill(sample)
        self.field("Lot").fill(lot)
        self.field("Claimed class").select_option(claimed)
        self.field("Replicates").fill(str(replicates))
        self.button("Start measuring").click()
        self.arrives_at(sample)
