"""A full disk and a broken upload leave nothing half-written."""

import os
import socket
from contextlib import closing

import pytest

from service.deployments import Deployment, on_one_database
from service.harness import ENDLESS, assert_refused, covariances, npz, wait_until
from service.servers import SmallDisk


@pytest.fixture
def disk(tmp_path):
    with closing(SmallDisk(tmp_path / "disk", megabytes=8)) as disk:
        yield disk


@on_one_database
def test_a_full_file_store_keeps_no_part_of_a_data_set_or_model(postgres, disk, tmp_path):
    files = str(disk.path / "files")
    with closing(Deployment(tmp_path, postgres, disk.within, SPDNAS_FILES=files)) as site:
        api = site.start_api()
        site.start_worker()
        dataset_id = api.add_dataset()
        before = disk.files("files")

        too_large = npz(**covariances(samples=3000, size=20))
        assert_refused(api.upload(too_large), 507, "disk is full")
        assert (api.read("/datasets")["total"], disk.files("files")) == (1, before)

        with disk.full():
            job = api.ended(api.submit(dataset_id))
            assert job["state"] == "failed"
            assert "No space left on device" in job["error"]
            assert_refused(api.get(f"/jobs/{job['id']}/model"), 409, "failed")
            wait_until(lambda: disk.files("files") == before)
        api.post(f"/jobs/{job['id']}/resume").raise_for_status()
        api.succeeded(job["id"])


@on_one_database
def test_a_job_outlives_a_full_disk_under_the_home_and_the_temporary_folder(postgres, disk):
    too_long_for_a_socket = "tmp" * 40
    (disk.from_outside / too_long_for_a_socket).mkdir()
    temporary = str(disk.path / too_long_for_a_socket)
    with closing(Deployment(disk.path / "home", postgres, disk.within, TMPDIR=temporary)) as site:
        api = site.start_api()
        site.start_worker()
        job_id = api.submit(api.add_dataset(), ENDLESS)
        wait_until(lambda: any("checkpoint" in path.name for path in disk.files("home")))
        api.searching(job_id)
        first_epoch = api.history(job_id)[0]

        with disk.full():
            assert_refused(api.upload(npz(**covariances(3000, size=20))), 507, "disk is full")
            wait_until(lambda: not site.trainers())
        job = api.ended(job_id)
        assert "No space left on device" in job["error"]
        assert api.read("/datasets")["total"] == 1

        api.post(f"/jobs/{job_id}/resume").raise_for_status()
        api.searching(job_id, attempt=2)
        assert api.history(job_id)[0] == first_epoch


@on_one_database
def test_an_upload_that_breaks_off_leaves_nothing(postgres, disk, tmp_path):
    def used_blocks():
        status = os.statvfs(disk.from_outside)
        return status.f_blocks - status.f_bfree

    places = {"SPDNAS_FILES": str(disk.path), "TMPDIR": str(disk.path)}
    with closing(Deployment(tmp_path, postgres, disk.within, **places)) as site:
        api = site.start_api()
        content = npz(**covariances(samples=1000, size=20))
        request = api.build_request("POST", "/datasets", files={"file": ("data.npz", content)})
        head = "".join(f"{name}: {value}\r\n" for name, value in request.headers.items())
        message = f"POST /datasets HTTP/1.1\r\n{head}\r\n".encode() + request.read()
        with socket.create_connection(("127.0.0.1", api.base_url.port)) as connection:
            connection.sendall(message[:-1000])
            wait_until(used_blocks)
        wait_until(lambda: not used_blocks())

        # A proxy may end the request properly, with only a part of the form in it.
        form = {"Content-Type": request.headers["Content-Type"]}
        assert api.post("/datasets", content=request.read()[:-1000], headers=form).is_client_error
        assert (api.read("/datasets")["total"], disk.files("")) == (0, [])
        api.add_dataset(content)
