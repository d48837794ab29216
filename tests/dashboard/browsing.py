"""Chromium on the dashboard: the steps that a user takes, and checks on what is drawn."""

import csv
import io
import json
import re
import shlex
from contextlib import contextmanager, suppress
from urllib.parse import parse_qs, urlsplit
from xml.etree import ElementTree

from playwright.sync_api import TimeoutError as BrowserTimeoutError
from playwright.sync_api import expect, sync_playwright

from service.harness import PATIENCE_SECONDS, npz, wait_until
from synthetic import subjects

LAPTOP = {"width": 1366, "height": 768}
_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",  # Nothing leaves loopback.
]

_LAYOUT_FAULTS = """() => {
  const faults = [];
  const figures = ":is(.stVegaLiteChart, .stGraphVizChart, .spd-graph) svg";
  for (const svg of document.querySelectorAll(figures)) {
    if (getComputedStyle(svg).display === "none") continue;
    const frame = svg.getBoundingClientRect();
    const texts = [...svg.querySelectorAll("text")]
      .filter(text => text.textContent && text.getAttribute("opacity") !== "0")
      .map(text => [text, text.getBoundingClientRect()]);
    texts.forEach(([text, box], place) => {
      if (box.left < frame.left - 2 || box.right > frame.right + 2 || box.top < frame.top - 3
          || box.bottom > frame.bottom + 3) faults.push(`clipped: ${text.textContent}`);
      if (Math.min(box.height, box.width * 3) < 9) faults.push(`tiny: ${text.textContent}`);
      if (text.getAttribute("transform")?.includes("rotate(315")) return;  // Its box is too big.
      for (const [other, its] of texts.slice(place + 1))
        if (Math.min(box.right, its.right) - Math.max(box.left, its.left) > 1
            && Math.min(box.bottom, its.bottom) - Math.max(box.top, its.top) > 3)
          faults.push(`overlap: ${text.textContent} and ${other.textContent}`);
    });
  }
  for (const box of document.querySelectorAll(".stMain, .stVegaLiteChart, .spd-table"))
    if (box.scrollWidth > box.clientWidth + 2) faults.push(`too wide: ${box.className}`);
  return faults;
}"""


@contextmanager
def launched(chromium):
    expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=_QUIET)


@contextmanager
def profile(browser, viewport=LAPTOP, **options):
    with browser.new_context(viewport=viewport, reduced_motion="reduce", **options) as context:
        context.set_default_timeout(PATIENCE_SECONDS * 1000)
        yield context


@contextmanager
def watched_page(context):
    """A tab that fails its test on a traceback, or on a request that goes past the dashboard."""
    strays = []

    def note(request):
        is_local = request.url.startswith(("http://127.0.0.1:", "blob:", "data:"))
        if not is_local or "pixel" in request.url:
            strays.append(request.url)

    with context.new_page() as page:
        page.on("request", note)
        yield page
        assert page.get_by_test_id("stException").all_inner_texts() == []
    assert strays == []


class SlowLine:
    """The page's WebSocket, on which the server's answers can be kept back."""

    def __init__(self, page):
        self._page, self._requests, self._held = page, 0, None
        page.route_web_socket("**/_stcore/stream", self._connect)

    def _connect(self, browser):
        self._browser, server = browser, browser.connect_to_server()

        def ask(message):
            self._requests += 1
            server.send(message)

        def answer(message):
            (browser.send if self._held is None else self._held.append)(message)

        browser.on_message(ask)
        server.on_message(answer)

    def lag(self, requests):
        """The browser sends this many requests before it sees an answer."""
        with self.lagging(requests):
            pass

    @contextmanager
    def lagging(self, requests):
        """The same, for the requests that the block causes."""
        self._held, enough = [], self._requests + requests
        yield
        # Playwright passes messages on only while it is being called.
        wait_until(lambda: self._page.title() and self._requests >= enough)
        while self._held:
            self._browser.send(self._held.pop(0))
        self._held = None


def settle(page):
    """Wait until the script has run and every figure is drawn."""
    is_drawn = """() =>
      document.querySelector("[data-test-script-state='notRunning'] .spd-title")
      && !document.querySelector("[data-testid='stSkeleton']")
      && [...document.querySelectorAll(".stVegaLiteChart, .stGraphVizChart")]
        .every(figure => figure.querySelector("svg g, canvas"))"""
    page.wait_for_function(is_drawn, polling=100)
    assert page.get_by_test_id("stException").all_inner_texts() == []


def layout_faults(page):
    """Text in figures that is clipped, overlapping or tiny, and whatever is too wide."""
    settle(page)
    with suppress(BrowserTimeoutError):  # A figure is drawn anew once its width is known.
        page.wait_for_function(f"() => !({_LAYOUT_FAULTS})().length", polling=500, timeout=30_000)
    return page.evaluate(_LAYOUT_FAULTS)


def linked_ids(page, path):
    """The ids in the address, once the page at `path` is open."""
    page.wait_for_url(f"**/{path}?id=*")
    return parse_qs(urlsplit(page.url).query)["id"]


def press(page, name):
    page.get_by_role("button", name=name).click()


def open_tab(page, name):
    tab = page.get_by_role("tab", name=name, exact=True)
    tab.click()
    expect(tab).to_have_attribute("aria-selected", "true")


def tabs(page):
    return page.get_by_role("tab")


def field(page, key):
    """The form's field for a setting, such as `search.epochs`."""
    return page.locator(f"[class*='st-key-'][class*='-{key.replace('.', '-')} '] input")


def unfold(page, title):
    """A rerun that is still being drawn, or a list that is closing, may swallow a click."""
    summary = page.locator("summary", has_text=title)

    def is_open():
        return summary.evaluate("summary => summary.parentElement.open")

    def stays_open():
        if not is_open():
            summary.click()
        page.wait_for_timeout(500)
        settle(page)
        return is_open()

    wait_until(stays_open)


def follow(page, name):
    page.get_by_role("link", name=name).first.click()


def listed(page):
    """The names in the list of runs."""
    return page.locator(".spd-line b")


def type_in(box, text):
    box.fill(str(text))
    box.press("Enter")


def choose(page, box, option):
    """A list closes when the page moves under it, as it may while a rerun is drawn."""

    def has_chosen():
        box.click()
        with suppress(BrowserTimeoutError):
            page.get_by_role("option", name=option).click(timeout=5000)
        return option in box.input_value()

    wait_until(has_chosen)


def upload(page, name, content, place=0):
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
    page.locator("input[type=file]").nth(place).set_input_files(file)


def upload_together(page, contents):
    """Several files, by name."""
    kind = "application/octet-stream"
    files = [{"name": name, "mimeType": kind, "buffer": contents[name]} for name in contents]
    page.locator("input[type=file]").set_input_files(files)


def store(page, samples):
    """Confirms the preview once it counts so many samples, and gives the data set's id."""
    expect(page.get_by_test_id("stMetricValue").first).to_have_text(f"{samples:,}")
    settle(page)
    press(page, "Store this data set")
    page.wait_for_url(re.compile(r"/data\?id=\w+$"))
    expect(page.get_by_role("button", name="Cut again")).to_be_visible()
    return parse_qs(urlsplit(page.url).query)["id"][0]


def cut_at_markers(page, classes, stop):
    """`classes` are in the order of the markers."""
    for place, name in enumerate(classes, start=1):
        type_in(page.get_by_label(f"Class of marker {place}", exact=True), name)
    type_in(field(page, "data.epochs.stop"), stop)
    settle(page)


def panel(page, name):
    """The figure, graph or table whose file has this stem."""
    return page.locator(
        ", ".join(f".st-key-{kind}-{name}" for kind in ("figure", "graph", "table"))
    )


def percent(share):
    return f"{100 * share:.1f}%"


def marks(page, name):
    """The numbers written into a figure."""
    return panel(page, name).locator(".mark-text.role-mark text")


def table_rows(page, name):
    rows = panel(page, name).locator("tbody tr")
    expect(rows.first).to_be_visible()
    return rows.evaluate_all("rows => rows.map(row => [...row.cells].map(c => c.textContent))")


def table_column(page, name, heading):
    rows = table_rows(page, name)
    place = panel(page, name).locator("thead th").all_text_contents().index(heading)
    return [row[place] for row in rows]


def download_from(page, place, label, file_name):
    """The saved name starts with what the file is about, and ends in `file_name`."""
    with page.expect_download() as started:
        place.get_by_role("link", name=label, exact=True).click()
    assert started.value.suggested_filename.endswith(file_name)
    return started.value


def download(page, label, name=None):
    """The file behind a link of the page, or of the panel with this `name`."""
    if name is None:
        return download_from(page, page, label, label).path()
    return download_from(page, panel(page, name), label, f"{name}.{label.lower()}").path()


def download_csv(page, name):
    text = download(page, "CSV", name).read_bytes().decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text)))


def shown_request(page):
    """The address and the body of the curl command under a form."""
    command = page.get_by_test_id("stCode").filter(has_text="curl").inner_text()
    *_, body = words = shlex.split(command.replace("\\\n", ""))
    return words[1], json.loads(body)


def opened_offline(page, path):
    """A report in a tab of its own, with the texts of its cells."""
    with page.context.browser.new_context(offline=True) as context:
        report = context.new_page()
        report.set_content(path.read_text("utf-8"))
        assert report.locator("img, script, link").count() == 0
        assert report.locator("svg").first.bounding_box()["height"] > 50
        assert report.evaluate("document.documentElement.scrollWidth <= innerWidth")
        return report.locator("td, th, li").all_inner_texts()


def svg_texts(path):
    tree = ElementTree.parse(path)
    assert {node.tag.partition("}")[2] for node in tree.iter()}.isdisjoint({"image", "b", "img"})
    return {"".join(node.itertext()) for node in tree.iterfind(".//{*}text")}


def expect_alphas(page, record):
    for kind, edges in record["edges"].items():
        weights = [f"{weight:.2f}" for edge in edges for weight in edge["weights"]]
        expect(marks(page, f"alphas-{kind}")).to_have_text(weights)


def expect_searches_to_find(api, page):
    """On the list of runs: a word with an umlaut in another case, and the kinds of job."""
    dataset_id, methods = api.add_dataset(npz(**subjects())), [{"name": "a", "rival": "xdawn"}]
    jobs = {
        "übung": api.submit(dataset_id, name="Übung"),
        "study": api.submit(dataset_id, {}, "study", methods=methods, seeds=1),
        "evaluation": api.submit(
            dataset_id, {}, "study", methods=methods, protocol="cross-subject"
        ),
    }
    for word, job_id in jobs.items():
        api.post(f"/jobs/{job_id}/cancel")
        type_in(page.get_by_role("textbox", name="Search"), word)
        expect(page.locator(".spd-line").first).to_contain_text(word, ignore_case=True)
        expect(page.get_by_role("link", name=job_id[:8])).to_be_visible()
