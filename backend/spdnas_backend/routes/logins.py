"""/logins: where the dashboard records who is signed in. An id gives no access to the API."""

from fastapi import APIRouter

from spdnas_backend.routes.parameters import Id, TheStore

router = APIRouter(prefix="/logins/{login_id}", include_in_schema=False)


@router.put("", status_code=204)
def begin_login(store: TheStore, login_id: Id) -> None:
    store.logins.begin(login_id)


@router.get("", status_code=204)
def check_login(store: TheStore, login_id: Id) -> None:
    store.logins.check(login_id)


@router.delete("", status_code=204)
def end_login(store: TheStore, login_id: Id) -> None:
    store.logins.end(login_id)
