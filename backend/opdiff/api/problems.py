"""Turn every expected fault into a status and one readable `detail`."""

import sqlalchemy as sa
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from opdiff.errors import DISK_FULL, ConflictError, InputError, NotFoundError, is_disk_full
from opdiff.limits import LimitError
from opdiff.store.database import storable

DATABASE_AWAY = (
    "The database cannot be reached. Try again in a moment. If it stays so, check that the "
    "database is running and that OPDIFF_DATABASE_URL names it."
)
_STATUSES = ((NotFoundError, 404), (ConflictError, 409), (LimitError, 413), (InputError, 422))


def problem(status: int, detail: str) -> JSONResponse:
    return JSONResponse({"detail": storable(detail)}, status)


def add_problem_handlers(app: FastAPI) -> None:
    @app.exception_handler(InputError)
    def unusable(_: Request, error: InputError) -> JSONResponse:
        return problem(
            next(status for kind, status in _STATUSES if isinstance(error, kind)), str(error)
        )

    @app.exception_handler(RequestValidationError)
    def invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
        return problem(422, f"The request is not valid. {'; '.join(faults)}.")

    @app.exception_handler(OSError)
    @app.exception_handler(sa.exc.OperationalError)
    def unavailable(_: Request, error: Exception) -> JSONResponse:
        if is_disk_full(getattr(error, "orig", error)):
            return problem(507, DISK_FULL)
        if isinstance(error, OSError):
            raise error
        return problem(503, DATABASE_AWAY)
