"""Put the server together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import APIRouter, FastAPI

from opdiff.api import compare, projects, runs
from opdiff.api.deps import PagingDep, State, compare_view, run_view
from opdiff.api.pages import add_pages
from opdiff.api.problems import add_problem_handlers
from opdiff.api.replies import Health, Problem, TableInfo
from opdiff.api.views import view_routes
from opdiff.compare.tables import TABLES
from opdiff.store.records import Page
from opdiff.store.store import Store

_general = APIRouter(tags=["general"])


@_general.get("/health")
def get_health() -> Health:
    return Health(status="ok", version=version("opdiff"))


@_general.get("/tables")
def list_tables(paging: PagingDep) -> Page[TableInfo]:
    """The flat tables that runs and comparisons offer."""
    tables = [
        TableInfo(name=name, title=kind.title, description=kind.description)
        for name, kind in TABLES.items()
    ]
    return paging.page(paging.cut(tables), len(tables))


def create_app(store: Store | None) -> FastAPI:
    """Without a store, the app can only describe itself."""

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        assert store is not None
        app.state.opdiff = state = State(store)
        store.files.clear_scratch()
        store.runs.analyse_outdated()
        state.runner.start()
        yield
        state.runner.stop()
        store.close()

    app = FastAPI(
        title="opdiff",
        summary="What changed between two PyTorch profiles, and why. Times are microseconds.",
        version=version("opdiff"),
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    for router in (
        _general,
        runs.router,
        view_routes("/runs/{run_id}", "runs", "run", run_view),
        compare.router,
        view_routes("/compare/{base}/{candidate}", "compare", "compare", compare_view),
        projects.router,
    ):
        app.include_router(router, prefix="/api/v1", responses={"4XX": {"model": Problem}})
    add_problem_handlers(app)
    add_pages(app)
    return app
