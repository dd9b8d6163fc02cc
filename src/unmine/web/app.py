"""The workbench's addresses."""

import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from jinja2 import Environment, PackageLoader
from starlette.requests import ClientDisconnect

from unmine.errors import InputError, UnmineError
from unmine.io.containers.file_kind import check_kind
from unmine.io.containers.text import TextFile
from unmine.io.sources.databases import engine_of
from unmine.jobfile.file import JobFile
from unmine.methods.registry import all_methods
from unmine.web.form import LAYOUTS, refusal, without_flags
from unmine.web.inputs import Role
from unmine.web.job_file import saved_job
from unmine.web.tables import table_page
from unmine.web.workspace import Workspace

_HERE = Path(__file__).parent
_INERT = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'self'"
"""Reports and charts hold users' text, so nothing in them may run or load."""
_TEMPLATES = Environment(loader=PackageLoader("unmine.web"), autoescape=True)
_TEMPLATES.filters["without_flags"] = without_flags

router = APIRouter()
Task = Literal["read", "mine", "costs", "hide", "verify", "compare"]
State = dict[str, Any]


@dataclass
class Change:
    """The arguments of `Workspace.change`."""

    form: dict[str, str] = field(default_factory=dict)
    add: dict[str, list[str]] = field(default_factory=dict)
    remove: dict[str, list[str]] = field(default_factory=dict)
    what: str = ""
    to_original: bool = False


def _workspace(request: Request) -> Workspace:
    workspace: Workspace = request.app.state.workspace
    return workspace


Space = Annotated[Workspace, Depends(_workspace)]


def create_app(workspace: Workspace) -> FastAPI:
    """With no API pages, which load scripts from outside, and no telemetry, whatever the environment says."""
    app = FastAPI(
        openapi_url=None, telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False}
    )
    app.state.workspace = workspace
    app.include_router(router)
    app.mount("/static", StaticFiles(directory=_HERE / "static"))
    app.add_exception_handler(UnmineError, _refused)
    return app


def _refused(request: Request, error: Exception) -> JSONResponse:
    assert isinstance(error, UnmineError)
    return JSONResponse(refusal(error, _workspace(request).folder), 400)


@router.get("/", response_class=HTMLResponse)
def page(workspace: Space) -> str:
    template = _TEMPLATES.get_template("index.html")
    return template.render(sections=workspace.sections, methods=all_methods(), layouts=LAYOUTS)


@router.get("/theme.css")
def theme() -> FileResponse:
    return FileResponse(_HERE.parent / "report/templates/theme.css")


@router.get("/state")
def state(workspace: Space) -> State:
    return workspace.to_dict()


@router.patch("/form")
def change(workspace: Space, asked: Change) -> State:
    workspace.change(asked.form, asked.add, asked.remove, asked.what, asked.to_original)
    return workspace.to_dict()


@router.post("/undo")
def undo(workspace: Space) -> State:
    workspace.undo()
    return workspace.to_dict()


@router.post("/check/{name}")
def check(workspace: Space, name: Literal["secrets", "keep"], lines: list[str]) -> list[dict[str, Any]]:
    return workspace.check(name, lines)


@router.put("/data")
async def upload(workspace: Space, request: Request, name: str, keep: bool = False) -> State:
    await run_in_threadpool(workspace.open, await _receive_data(request, workspace.new_path(name)), keep)
    return workspace.to_dict()


@router.post("/example")
def example(workspace: Space) -> State:
    workspace.open_example()
    return workspace.to_dict()


@router.put("/job")
async def open_job_file(workspace: Space, request: Request, name: str) -> State:
    await run_in_threadpool(workspace.set_job_file, JobFile.parse(await request.body(), Path(Path(name).name)))
    return workspace.to_dict()


@router.get("/job")
def save_job_file(workspace: Space) -> dict[str, str]:
    order = workspace.order("hide")
    return {"name": f"private-job-{order.data.stem}.toml", "text": saved_job(order.origin, order.options)}


@router.delete("/job")
def close_job_file(workspace: Space) -> State:
    workspace.set_job_file(None)
    return workspace.to_dict()


@router.post("/job/dismiss")
def dismiss_job_note(workspace: Space) -> State:
    workspace.dismiss_job_note()
    return workspace.to_dict()


@router.put("/files/{role}")
async def attach(workspace: Space, request: Request, role: Role, name: str) -> State:
    await run_in_threadpool(workspace.attach, role, await _receive_data(request, workspace.new_path(name)))
    return workspace.to_dict()


@router.delete("/files/{role}")
def detach(workspace: Space, role: Role) -> State:
    workspace.attach(role, None)
    return workspace.to_dict()


@router.put("/lines")
async def lines(workspace: Space, request: Request, name: str) -> list[str]:
    """A file of patterns, decoded as the command line decodes it."""
    path = await _receive(request, workspace.new_path(name))
    try:
        check_kind(path)
        return list(TextFile(path).lines())
    except InputError as error:
        raise InputError(str(error).replace(str(path), path.name)) from None
    finally:
        shutil.rmtree(path.parent, ignore_errors=True)


async def _receive_data(request: Request, path: Path) -> Path:
    """A picture or a document is refused before it replaces anything."""
    await _receive(request, path)
    try:
        if not engine_of(path):
            check_kind(path)
    except InputError as error:
        shutil.rmtree(path.parent, ignore_errors=True)
        raise InputError(str(error)) from None
    return path


async def _receive(request: Request, path: Path) -> Path:
    try:
        with path.open("wb") as file:
            async for chunk in request.stream():
                file.write(chunk)
    except (OSError, ClientDisconnect) as error:
        shutil.rmtree(path.parent, ignore_errors=True)
        raise InputError(f"The file could not be stored: {getattr(error, 'strerror', 'it was cut short')}.") from None
    return path


@router.post("/jobs/{task}")
def start(workspace: Space, task: Task, revision: int) -> State:
    workspace.start(task, revision)
    return workspace.to_dict()


@router.delete("/jobs/{task}")
def cancel(workspace: Space, task: Task) -> State:
    workspace.cancel(task)
    return workspace.to_dict()


@router.get("/patterns/{kind}")
def patterns(
    workspace: Space,
    kind: Literal["itemsets", "rules"],
    search: str = "",
    sort: str = "count",
    descending: bool = True,
    page: int = 1,
) -> dict[str, Any]:
    job = workspace.finished("mine")
    if job is None or job.state["result"][kind] is None:
        raise InputError(f"No {kind} have been mined.", "search")
    return table_page(job.folder / f"{kind}.arrow", search, sort, descending, page)


@router.get("/jobs/{task}/{run}/{name}")
def download(workspace: Space, task: Task, run: str, name: str, inline: bool = False) -> FileResponse:
    """`run` keeps a page that shows one run from being handed the files of another."""
    job = workspace.finished(task)
    if job is None or job.folder.name != run or name not in job.state["result"].get("files", ()):
        raise HTTPException(404, "This file is gone. Reload the workbench.")
    return FileResponse(
        job.folder / name,
        filename=name,
        content_disposition_type="inline" if inline else "attachment",
        headers={"Content-Security-Policy": _INERT},
    )
