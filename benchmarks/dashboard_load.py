"""How soon Chromium has drawn each page of the dashboard, with 1,000 runs stored.

Run it with `PYTHONPATH=tests`. One real search is stored 1,000 times over, with its files.
"""

import shutil
import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Browser, Page
from sqlalchemy import insert, select

from dashboard.browsing import LAPTOP, launched, settle
from measuring import heading, report
from service.harness import serving
from spdnas_backend.store import Config, JobRow, Store
from spdnas_backend.store.tables import new_id

RUNS, COMPARED, REPEATS, TARGET_SECONDS = 1000, 6, 3, 2
SEARCH = {"race": {"trials": 4}, "search": {"epochs": 4}, "train": {"epochs": 4}}


def store_copies(home: Path, job_id: str) -> list[str]:
    store, folders = Store(Config.load(home)), home / "files" / "jobs"
    ids = [new_id() for _ in range(RUNS - 1)]
    with store.engine.begin() as connection:
        row = dict(connection.execute(select(JobRow.__table__)).one()._mapping)
        del row["number"]
        connection.execute(insert(JobRow), [row | {"id": copy} for copy in ids])
    for copy in ids:
        shutil.copytree(folders / job_id, folders / copy)
    store.close()
    return ids


def seconds_to_draw(page: Page, url: str, last_part: str) -> tuple[float, float]:
    """From entering the address until the title shows, and until every figure is drawn."""
    page.goto("about:blank")
    started = time.perf_counter()
    page.goto(url, wait_until="commit")
    page.wait_for_function("document.querySelector('.spd-title')")
    title = time.perf_counter() - started
    page.wait_for_function("part => document.querySelector(part)", arg=last_part)
    settle(page)
    return title, time.perf_counter() - started


def measure(browser: Browser, name: str, url: str, last_part: str) -> None:
    """A first visit, with an empty browser cache, then visits with Streamlit's scripts in it."""
    with browser.new_context(viewport=LAPTOP) as context:
        page = context.new_page()
        (_, first), *later = [seconds_to_draw(page, url, last_part) for _ in range(1 + REPEATS)]
    title, whole = map(statistics.median, zip(*later, strict=True))
    detail = f"title after {title:.2f} s; first visit {first:.2f} s"
    report(name, whole, "s", at_most=TARGET_SECONDS, detail=detail)


def main() -> None:
    heading(f"The dashboard with {RUNS:,} runs")
    with TemporaryDirectory() as home, serving(home) as service:
        dataset_id = service.api.post("/demos/radar").json()["id"]
        job_id = service.api.submit(dataset_id, SEARCH)
        service.api.succeeded(job_id)
        ids = store_copies(Path(home), job_id)
        assert service.api.read("/jobs")["total"] == RUNS
        compared = "&id=".join(ids[:COMPARED])
        pages = {
            "Runs": ("", ".st-key-runs .stPageLink"),
            "Data": ("data", ".stMain .stPageLink"),
            "New run": (f"new?architecture={job_id}", ".stCode"),
            "A data set": (f"data?id={dataset_id}", ".st-key-figure-class-means svg g"),
            "A run's result": (f"run?id={job_id}", ".st-key-figure-confusion svg g"),
            f"Compare {COMPARED} runs": (f"compare?id={compared}", ".st-key-table-runs td"),
        }
        with launched(shutil.which("chromium")) as browser:
            for name, (path, last_part) in pages.items():
                measure(browser, name, f"{service.dashboard}/{path}", last_part)


if __name__ == "__main__":
    main()
