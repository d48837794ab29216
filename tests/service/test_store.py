"""The rules that keep a job's row true, whatever workers and messages do."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from spdcore.spec import EpochRecord, Notice, Progress
from spdnas_backend.store import (
    Broker,
    ConflictError,
    EventKind,
    JobKind,
    Locations,
    NotFoundError,
    ServiceError,
)
from spdnas_backend.store.tables import Base
from spdnas_backend.sweeper import sweep

EXPIRED = -1.0


@pytest.fixture
def job_id(store, dataset):
    return store.jobs.add(JobKind.SEARCH, dataset, {}).id


def epoch(number, loss=1.0):
    return EpochRecord(phase="search", epoch=number, train_loss=loss, train_accuracy=0.5, seconds=1)


def test_the_migrations_build_the_tables_that_the_code_declares(store):
    store.migrate()
    with store.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


def test_a_database_of_a_newer_version_is_refused(store):
    with store.engine.begin() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(ServiceError, match="newer version"):
        store.migrate()


def test_jobs_are_claimed_oldest_first(store, dataset):
    ids = [store.jobs.add(JobKind.SEARCH, dataset, {}).id for _ in range(3)]
    first = store.attempts.claim("a")
    store.attempts.hand_back(first)
    assert [store.attempts.claim("a").job_id for _ in ids] == ids
    assert store.attempts.claim("a") is None


def test_racing_workers_claim_each_job_once(store, dataset):
    ids = [store.jobs.add(JobKind.SEARCH, dataset, {}).id for _ in range(20)]
    with ThreadPoolExecutor(8) as pool:
        claims = [claim for claim in pool.map(store.attempts.claim, "w" * 100) if claim]
    assert sorted(claim.job_id for claim in claims) == sorted(ids)


def test_a_worker_that_lost_its_lease_can_write_nothing(store, job_id):
    stale = store.attempts.claim("frozen", lease_seconds=EXPIRED)
    assert store.attempts.lose_expired() == [job_id]
    current = store.attempts.claim("successor")
    assert store.attempts.report(current, [epoch(1, loss=2.0)])

    assert not store.attempts.report(stale, [epoch(1), Progress(phase="train", fraction=0.9)])
    assert not store.attempts.fail(stale, "too late")
    assert not store.attempts.hand_back(stale)
    assert not store.attempts.lose(stale, "too late")
    job = store.jobs.get(job_id)
    assert (job.state, job.attempt, job.progress, job.error) == ("running", 2, None, None)
    assert [row["train_loss"] for row in store.jobs.records(job_id, EventKind.EPOCH)] == [2.0]


def test_a_report_renews_the_lease(store, job_id):
    attempt = store.attempts.claim("slow", lease_seconds=EXPIRED)
    assert store.attempts.report(attempt)
    assert store.attempts.lose_expired() == []


def test_three_losses_fail_a_job_and_hand_backs_do_not_count(store, job_id):
    for _ in range(4):
        store.attempts.hand_back(store.attempts.claim("polite"))
    states = []
    for _ in range(3):
        store.attempts.lose(store.attempts.claim("unlucky"), "the power failed")
        job = store.jobs.get(job_id)
        states.append((job.state, job.error is not None, job.finished_at is not None))
    assert states == [("queued", False, False), ("queued", False, False), ("failed", True, True)]
    assert job.error == "the job was interrupted 3 times; the last time, the power failed"


def test_final_states_are_final(store, dataset, job_id):
    attempt = store.attempts.claim("a")
    store.jobs.cancel(job_id)
    assert not store.attempts.hand_back(attempt)
    assert store.jobs.get(job_id).state == "cancelled"

    failed = store.jobs.add(JobKind.SEARCH, dataset, {}).id
    store.attempts.fail(store.attempts.claim("a"), "no good")
    with pytest.raises(ConflictError, match="already failed"):
        store.jobs.cancel(failed)


def test_redone_work_replaces_its_record_and_is_streamed_again(store, job_id):
    attempt = store.attempts.claim("a")
    store.attempts.report(attempt, [epoch(1), Notice(message="hello"), epoch(2)])
    store.attempts.report(attempt, [epoch(2, loss=0.5), Notice(message="hello")])
    assert [row["train_loss"] for row in store.jobs.records(job_id, EventKind.EPOCH)] == [1.0, 0.5]
    assert [row.kind for row in store.jobs.events_after(job_id, 3)] == ["epoch", "notice"]


def test_a_new_attempt_starts_with_no_records_but_event_numbers_go_on(store, job_id):
    first = store.attempts.claim("a")
    store.attempts.report(first, [epoch(1), epoch(2)])
    store.attempts.hand_back(first)
    store.attempts.report(store.attempts.claim("a"), [epoch(1)])
    assert [row.sequence for row in store.jobs.events_after(job_id, 0)] == [3]


def test_a_job_cannot_be_added_to_a_data_set_that_was_just_deleted(store, dataset):
    store.datasets.delete(dataset.id)
    with pytest.raises(NotFoundError):
        store.jobs.add(JobKind.SEARCH, dataset, {})


def test_the_sweeper_requeues_and_resends_but_piles_nothing_up(store, job_id, tmp_path):
    store.attempts.claim("dead", lease_seconds=EXPIRED)
    with closing(Broker(Locations.in_home(tmp_path).broker_url)) as broker:
        assert broker.waiting() == 0
        for _ in range(3):
            sweep(store, broker)
        assert broker.waiting() == 1
    assert store.jobs.get(job_id).state == "queued"


def test_a_broker_outage_is_survived(tmp_path):
    home = tmp_path / "not yet"
    with closing(Broker(Locations.in_home(home).broker_url)) as broker:
        broker.nudge()
        assert broker.waiting() is None
        home.mkdir()
        broker.nudge()
        assert broker.waiting() == 1
