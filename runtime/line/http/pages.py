"""The files of the pages. They hold no data, so they need no token."""

from importlib.resources import files
from pathlib import PurePath

from fastapi import FastAPI, HTTPException, Response

# Not from `mimetypes`: on Windows it asks the registry, where scripts are often plain text.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_HEADERS = {
    "Cache-Control": "no-cache",
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:",
    "X-Content-Type-Options": "nosniff",
}


def add_page(app: FastAPI, index: str) -> None:
    """Serves the file `index` of the folder page/ at `/`, and that folder at `/page/`."""
    folder = files(__package__).joinpath("page")
    contents = {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}

    @app.get("/page/{name}", include_in_schema=False)
    async def file(name: str) -> Response:
        if name not in contents:
            raise HTTPException(404)
        return Response(contents[name], 200, _HEADERS, _TYPES.get(PurePath(name).suffix))

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return await file(index)
