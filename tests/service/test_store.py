"""The rules that keep a job's row true, whatever workers and messages do."""

import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text, update

from service.harness import free_port, running, wait_until
from service.servers import program
from spdcore.spec import EpochRecord, Notice, Progress, Study, plan_study
from spdnas_backend.routes.parameters import LARGEST_INTEGER
from spdnas_backend.store import (
    DATABASE_OUTAGES,
    Broker,
    Config,
    ConflictError,
    EventKind,
    JobKind,
    JobRow,
    NotFoundError,
    QueueFullError,
    Receipt,
    ServiceError,
    Store,
    Sweeper,
)
from spdnas_backend.store.database import Now
from spdnas_backend.store.tables import Base


@pytest.fixture
def job_id(store, dataset):
    return store.jobs.add(JobKind.SEARCH, dataset, {}).id


def expire_leases(store):
    with store.engine.begin() as connection:
        connection.execute(update(JobRow).values(lease_until=Now() - 0.005))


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
    stale = store.attempts.claim("frozen")
    expire_leases(store)
    assert store.attempts.lose_expired(before=store.now()) == [job_id]
    current = store.attempts.claim("successor")
    assert store.attempts.report(current, [epoch(1, loss=2.0)])

    assert not store.attempts.report(stale, [epoch(1), Progress(phase="train", fraction=0.9)])
    assert not store.attempts.fail(stale, "too late")
    assert not store.attempts.hand_back(stale)
    assert not store.attempts.keep_checkpoint(stale)
    assert not store.attempts.lose(stale, "too late")
    job = store.jobs.get(job_id)
    assert (job.state, job.attempt, job.progress, job.error) == ("running", 2, None, None)
    assert [row["train_loss"] for row in store.jobs.records(job_id, EventKind.EPOCH)] == [2.0]


def test_a_report_renews_the_lease(store, job_id):
    attempt = store.attempts.claim("slow")
    expire_leases(store)
    assert store.attempts.report(attempt)
    assert store.attempts.lose_expired(before=store.now()) == []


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


def test_only_the_owner_changes_a_final_state(store, dataset, job_id):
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


def test_records_are_picked_by_epoch_and_by_count(store, job_id):
    store.attempts.report(store.attempts.claim("a"), [epoch(number) for number in range(8, 13)])

    def epochs(**choice):
        return [row["epoch"] for row in store.jobs.records(job_id, EventKind.EPOCH, **choice)]

    assert epochs(after_epoch=9) == [10, 11, 12]
    assert epochs(after_epoch=9, last=2) == [11, 12]
    assert epochs(after_epoch=LARGEST_INTEGER) == []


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


def test_a_checkpoint_forgives_earlier_losses_and_goes_to_the_next_attempt(store, job_id):
    for number in range(1, 6):
        attempt = store.attempts.claim("unlucky")
        assert attempt.checkpoint_attempt == (number - 1 or None)
        store.attempts.keep_checkpoint(attempt)
        store.attempts.lose(attempt, "the power failed")
    assert store.jobs.get(job_id).state == "queued"


def test_the_attempt_before_a_cancel_cannot_write_after_the_resume(store, job_id):
    before = store.attempts.claim("a")
    with pytest.raises(ConflictError, match="running"):
        store.jobs.resume(job_id)
    store.jobs.cancel(job_id)
    store.jobs.resume(job_id)
    assert not store.attempts.report(before)
    assert store.attempts.report(store.attempts.claim("b"))
    assert not store.attempts.report(before)


def test_pruning_keeps_the_logs_and_what_the_row_refers_to(store, job_id, tmp_path):
    def put(attempt, *names):
        for name in names:
            (tmp_path / name).write_text(name)
            store.job_files.put(job_id, attempt.number, tmp_path / name)

    def pruned():
        store.job_files.prune(job_id)
        return sorted(key.split("/", 2)[2] for key in store.files.keys("jobs"))

    first = store.attempts.claim("a")
    put(first, "checkpoint.safetensors", "log.txt")
    store.attempts.keep_checkpoint(first)
    store.attempts.lose(first, "frozen")
    second = store.attempts.claim("b")
    put(first, "model.safetensors")
    put(second, "checkpoint.safetensors")
    assert pruned() == ["1/checkpoint.safetensors", "1/log.txt", "2/checkpoint.safetensors"]
    store.attempts.keep_checkpoint(second)
    put(second, "model.safetensors")
    store.jobs.cancel(job_id)
    assert pruned() == ["1/log.txt", "2/checkpoint.safetensors"]
    store.jobs.delete(job_id)
    put(second, "log.txt")
    assert pruned() == []


def test_an_error_may_quote_any_text(store, job_id):
    store.attempts.fail(store.attempts.claim("a"), "no label 'a\0\udc80é'" + "!" * 10**6)
    assert store.jobs.get(job_id).error.startswith("no label 'a??é'!")


def test_racing_submissions_with_one_key_make_one_job(store, dataset):
    def add(_):
        return store.jobs.add(JobKind.SEARCH, dataset, {}, receipt=Receipt("key", "digest")).id

    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(add, range(40)))) == 1


def test_racing_submissions_fill_the_queue_exactly(store, dataset, job_id, config):
    store.jobs.cancel(job_id)
    with ThreadPoolExecutor(8) as pool:
        adds = [pool.submit(store.jobs.add, JobKind.SEARCH, dataset, {}) for _ in range(40)]
    refusals = [add.exception() for add in adds if add.exception()]
    assert [type(error) for error in refusals] == [QueueFullError] * (40 - config.max_queued_jobs)
    with pytest.raises(QueueFullError):
        store.jobs.resume(job_id)
    assert store.jobs.get(job_id).state == "cancelled"


def test_a_worker_frozen_within_a_transaction_loses_its_locks(postgres_server, tmp_path):
    config = Config(home=tmp_path, database_url=postgres_server.new_database(), lease_seconds=2)
    (tmp_path / "data.npz").touch()
    with closing(Store(config)) as store:
        store.migrate()
        dataset = store.datasets.add(tmp_path / "data.npz", settings={}, report={})
        job_id = store.jobs.add(JobKind.SEARCH, dataset, {}).id
        with store.engine.connect() as frozen:
            frozen.execute(update(JobRow).values(worker="frozen"))
            assert store.jobs.cancel(job_id).worker is None
            with pytest.raises(DATABASE_OUTAGES):
                frozen.commit()


def test_the_sweeper_waits_a_round_then_requeues_and_piles_nothing_up(store, job_id, config):
    store.attempts.claim("asleep")
    with closing(Broker(config.broker_url)) as broker:
        sweeper = Sweeper(store, broker)
        sweeper.sweep()
        time.sleep(0.01)
        expire_leases(store)
        sweeper.sweep()
        assert (store.jobs.get(job_id).state, broker.waiting()) == ("running", 0)
        for _ in range(3):
            sweeper.sweep()
        assert (store.jobs.get(job_id).state, broker.waiting()) == ("queued", 1)


def test_a_broker_outage_is_survived(tmp_path):
    home = tmp_path / "not yet"
    with closing(Broker(Config(home=home).broker_url)) as broker:
        broker.nudge()
        assert broker.waiting() is None
        home.mkdir()
        broker.nudge()
        assert broker.waiting() == 1


def test_a_stream_of_single_jobs_does_not_keep_a_study_out(store, dataset):
    study = Study(methods=[{"name": "a"}], seeds=3)
    row = store.jobs.add_study(dataset, study, plan_study(study, None), None)
    order = []
    for _ in range(5):
        time.sleep(0.01)  # SQLite's clock counts milliseconds.
        store.jobs.add(JobKind.SEARCH, dataset, {})
        time.sleep(0.01)
        store.attempts.fail(attempt := store.attempts.claim("a"), "no good")
        order.append(store.jobs.get(attempt.job_id).study_id == row.id)
    assert order == [True, False, True, False, False]


def test_a_postgres_urls_own_options_hold(postgres_server, tmp_path):
    url = postgres_server.new_database() + "?options=-c%20work_mem%3D7MB&tcp_user_timeout=1234"
    with (
        closing(Store(Config(home=tmp_path, database_url=url))) as store,
        store.engine.connect() as link,
    ):
        names = "work_mem", "idle_in_transaction_session_timeout"
        assert [link.exec_driver_sql(f"SHOW {name}").scalar() for name in names] == ["7MB", "30s"]
        assert link.connection.driver_connection.info.get_parameters()["tcp_user_timeout"] == "1234"


def test_redis_over_tls_must_show_a_certificate_that_is_trusted_and_its_own(tmp_path):
    key, certificate, port = tmp_path / "key.pem", tmp_path / "certificate.pem", free_port()
    subject = "-subj", "/CN=tests", "-addext", "subjectAltName=IP:127.0.0.1"
    request = "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", certificate
    subprocess.run([program("openssl"), *request, *subject], check=True, capture_output=True)
    tls = "--tls-port", port, "--tls-cert-file", certificate, "--tls-key-file", key
    plain = "--port", 0, "--bind", "127.0.0.1", "--save", "", "--tls-auth-clients", "no"

    def answers(host, query=""):
        with closing(Broker(f"rediss://{host}:{port}/0{query}")) as broker:
            return broker.waiting() is not None

    with running(program("redis-server"), *tls, *plain, cwd=tmp_path, stdout=subprocess.DEVNULL):
        wait_until(lambda: answers("127.0.0.1", f"?ssl_ca_certs={certificate}"))
        assert not answers("127.0.0.1")
        assert not answers("localhost", f"?ssl_ca_certs={certificate}")
        assert answers("127.0.0.1", "?ssl_cert_reqs=none")
