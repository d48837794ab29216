"""The order in which queued jobs start. Submissions take turns, and a study is one submission."""

from functools import cache

from sqlalchemy import Select, case, func, select

from spdnas_backend.store.tables import AWAITS_WORKER, JobRow, JobState


@cache
def in_turn() -> Select[str, str | None]:
    """Each queued job's id and its study's.

    First comes the submission that holds the fewest workers, and then the one that has waited
    longest since it arrived or last ended a run. So neither a study nor a stream of single jobs
    keeps the other out.
    """
    waiting_studies = select(JobRow.study_id).where(AWAITS_WORKER).correlate(None)
    served = (
        select(
            JobRow.study_id,
            func.count(case((JobRow.state == JobState.RUNNING, 1))).label("running"),
            func.max(JobRow.finished_at).label("last_end"),
        )
        .where(JobRow.study_id.in_(waiting_studies))
        .group_by(JobRow.study_id)
        .subquery()
    )
    submission = func.coalesce(JobRow.study_id, JobRow.id)
    own_turn = func.row_number().over(partition_by=submission, order_by=JobRow.number)
    return (
        select(JobRow.id, JobRow.study_id)
        .outerjoin(served, served.c.study_id == JobRow.study_id)
        .where(AWAITS_WORKER)
        .order_by(
            own_turn + func.coalesce(served.c.running, 0),
            func.coalesce(served.c.last_end, JobRow.created_at),
            JobRow.number,
        )
    )
