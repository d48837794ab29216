"""The dashboard before an API that is down or empty, and over a restart of both."""

from contextlib import ExitStack

from playwright.sync_api import expect

from dashboard.browsing import (
    choose,
    field,
    follow,
    linked_ids,
    open_tab,
    panel,
    press,
    settle,
    type_in,
    unfold,
    watched_page,
)
from service.harness import api_alone, dashboard_of, free_port


def test_each_dead_end_says_what_to_do_and_a_form_outlasts_a_restart(context, page, tmp_path):
    api_port, port = free_port(), free_port()
    with ExitStack() as first, watched_page(context) as other_tab:
        url = first.enter_context(dashboard_of(api_port, port=port)).url
        page.goto(url)
        expect(page.get_by_text("The API does not answer")).to_be_visible()
        api = first.enter_context(api_alone(tmp_path, api_port))
        expect(page.get_by_text("No data yet")).to_be_visible()
        expect(page.get_by_text("No worker is running")).to_be_visible()
        press(page, "Radar")
        [radar] = linked_ids(page, "data")
        expect(panel(page, "class-balance")).to_contain_text("helicopter")

        api.post(f"/jobs/{(job_id := api.submit(api.add_dataset()))}/cancel")
        other_tab.goto(f"{url}/run?id=missing")
        expect(other_tab.get_by_text("there is no job with the id 'missing'")).to_be_visible()
        other_tab.goto(f"{url}/run?id={job_id}")
        follow(page, "New run")
        choose(page, page.get_by_role("combobox", name="Data", exact=True), "radar")
        unfold(page, "All settings")
        open_tab(page, "train")
        type_in(field(page, "train.epochs"), 7)
        expect(page.get_by_test_id("stCode")).to_contain_text('"epochs": 7')
        settle(page), settle(other_tab)
        first.close()

        with dashboard_of(api_port, port=port):
            for tab in (page, other_tab):
                expect(tab.get_by_text("The API does not answer")).to_be_visible()
            with api_alone(tmp_path, api_port) as api:
                press(other_tab, "Resume")
                expect(other_tab.get_by_text("waits for a free worker")).to_be_visible()
                press(page, "Start the run")
                job = api.job(*linked_ids(page, "run"))
                assert (job["dataset_id"], job["settings"]) == (radar, {"train": {"epochs": 7}})
                settle(page)
            expect(page.get_by_text("The API does not answer")).to_be_visible()
