"""The dashboard in a real browser, before an API that is down, empty, idle or behind a token."""

from urllib.parse import urlsplit

from playwright.sync_api import expect

from dashboard.browsing import download_from, linked_ids, panel, press, type_in, upload
from service.harness import TOKEN, api_alone, dashboard_of, free_port


def handshake(site, **headers):
    """The status with which the dashboard answers a request for a session."""
    headers |= {
        "Connection": "Upgrade",
        "Upgrade": "websocket",
        "Sec-WebSocket-Version": "13",
        "Sec-WebSocket-Key": "A" * 22 + "==",
        "Sec-WebSocket-Protocol": "streamlit",
    }
    with site.stream("GET", "/_stcore/stream", headers=headers) as response:
        return response.status_code


def test_each_dead_end_says_what_to_do_and_the_list_keeps_its_ticks(page, tmp_path):
    api_port = free_port()
    with dashboard_of(api_port) as site:
        page.goto(site.url)
        expect(page.get_by_text("The API does not answer")).to_be_visible()

        with api_alone(tmp_path, api_port) as api:
            expect(page.get_by_text("No data yet")).to_be_visible()
            expect(page.get_by_text("No worker is running")).to_be_visible()
            upload(page, "notes.npz", b"not an archive")
            expect(page.get_by_text("The file was not taken")).to_be_visible()
            press(page, "Radar")
            [dataset_id] = linked_ids(page, "data")
            expect(panel(page, "class-balance")).to_contain_text("helicopter")

            oldest = api.submit(dataset_id)
            page.get_by_role("link", name="Runs").click()
            tick = page.get_by_role("checkbox", name=oldest[:8])
            tick.press("Space")
            expect(page.get_by_role("button", name="Compare 1 run")).to_be_visible()
            *_, newest = [api.submit(dataset_id) for _ in range(15)]
            expect(page.get_by_role("link", name=newest[:8])).to_be_visible()
            press(page, "Page 2")
            expect(tick).to_be_checked()
            api.submit(dataset_id)
            expect(page.get_by_text("17 runs")).to_be_visible()
            expect(tick).to_be_checked()
            press(page, "Compare 1 run")
            assert linked_ids(page, "compare") == [oldest]

            page.goto(f"{site.url}/run?id=missing")
            expect(page.get_by_text("there is no job with the id 'missing'")).to_be_visible()
            page.goto(f"{site.url}/run?id={oldest}")
            expect(page.get_by_text("waits for a free worker")).to_be_visible()
        expect(page.get_by_text("The API does not answer")).to_be_visible()


def test_nothing_shows_before_the_token_is_given(page, tmp_path):
    api_port = free_port()
    with (
        api_alone(tmp_path, api_port, SPDNAS_TOKEN=TOKEN) as api,
        dashboard_of(api_port, "--public-api=http://localhost:1", SPDNAS_TOKEN=TOKEN) as site,
    ):
        api.headers["Authorization"] = f"Bearer {TOKEN}"
        page.goto(f"{site.url}/data?id={api.add_dataset(name='private.npz')}")
        box = page.get_by_role("textbox", name="Access token")
        type_in(box, TOKEN[:-1] + "é")
        expect(page.get_by_text("That is not the token")).to_be_visible()
        type_in(box, TOKEN)
        expect(page.get_by_role("heading", name="private.npz")).to_be_visible()
        page.reload()
        file = download_from(page, panel(page, "class-balance"), "CSV", "class-balance.csv")
        assert b"left" in file.path().read_bytes()

        for cookie in ("", "spdnas=", f"spdnas={TOKEN}"):
            stranger = {"Cookie": cookie}
            assert handshake(site, **stranger) == 403
            for method, path in (
                ("GET", urlsplit(file.url).path),
                ("PUT", "/_stcore/upload_file/a/b"),
                ("POST", "/_stcore/agent/interact"),
            ):
                assert site.request(method, path, headers=stranger).status_code == 401
        assert site.post("/", data={"token": TOKEN, "more": "x" * 10**5}).status_code == 401
        assert site.post("/", data={"token": TOKEN}).status_code == 303
        assert handshake(site) == 101

        press(page, "Search on this data")
        command = page.get_by_test_id("stCode")
        expect(command).to_contain_text("curl http://localhost:1/jobs/search")
        expect(command).to_contain_text("Bearer $SPDNAS_TOKEN")
        assert TOKEN not in page.content() + str(page.context.cookies())

        page.get_by_role("link", name="Sign out").click()
        expect(box).to_be_visible()
        assert [own for own in page.context.cookies() if own["name"] == "spdnas"] == []


def test_foreign_hosts_and_origins_are_refused():
    with dashboard_of(free_port(), SPDNAS_ALLOWED_HOSTS="lab.invalid, Other.invalid") as site:
        for host, origin, allowed in (
            ("localhost:1", "http://localhost:1", True),
            ("[::1]:1", "http://[::1]:1", True),
            ("other.invalid", "https://other.invalid", True),
            ("rebound.invalid", "http://rebound.invalid", False),
            ("localhost.rebound.invalid:1", "http://localhost.rebound.invalid:1", False),
            ("localhost:1", "http://localhost:2", False),
        ):
            headers = {"Host": host, "Origin": origin}
            assert handshake(site, **headers) == (101 if allowed else 403), headers
            assert site.get("/", headers=headers).status_code == (200 if allowed else 403), headers
