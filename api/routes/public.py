"""What a browser may fetch before it has shown a token: none of it tells anything about the index."""

from urllib.parse import parse_qsl, quote

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from api.http import auth, sessions
from api.http.service import service
from api.web.assets import asset_response
from api.web.reference import outline
from api.web.render import render

router = APIRouter(include_in_schema=False)


@router.get("/static/{name}")
async def static(request: Request, name: str) -> Response:
    return asset_response(request, name)


@router.get("/widget.js")
async def widget(request: Request) -> Response:
    return asset_response(request, "widget.js")


@router.get("/robots.txt")
async def robots() -> Response:
    return Response("User-agent: *\nDisallow: /\n", media_type="text/plain")


@router.get("/opensearch.xml")
async def opensearch(request: Request) -> Response:
    media_type = "application/opensearchdescription+xml"
    return render(request, "opensearch.xml", {"base": _base(request)}, media_type=media_type)


@router.get("/docs")
async def reference(request: Request) -> Response:
    server = {"base": _base(request), "needs_token": bool(service(request).config.search_token)}
    return render(request, "reference.html", server | outline(request.app.openapi()))


@router.get("/login")
async def login_page(request: Request) -> Response:
    """For the least token that anything here needs."""
    config = service(request).config
    if not (config.search_token or config.admin_token):
        return RedirectResponse(f"{request.scope.get('root_path', '')}/", 303)
    role, next = ("search", "/") if config.search_token else ("admin", "/status")
    return render(request, "login.html", {"role": role, "next": next, "wrong": False})


@router.post("/login")
async def login(request: Request) -> Response:
    form = dict(parse_qsl((await request.body()).decode(errors="replace")))
    role: auth.Role = "admin" if form.get("role") == "admin" else "search"
    if not (token := auth.matching(auth.accepted(service(request).config, role), form.get("token", ""))):
        return render(request, "login.html", {"role": role, "next": form.get("next", "/"), "wrong": True}, 401)
    root = request.scope.get("root_path", "")
    # One leading slash, and no backslashes or controls: it cannot name another site.
    response = RedirectResponse(f"{root}/{quote(form.get('next', '').lstrip('/'), safe='/?&=%+')}", 303)
    response.set_cookie(
        auth.COOKIES[role],
        service(request).sessions.begin(token),
        max_age=sessions.LIFETIME,
        path=root or "/",
        secure=request.url.scheme == "https",
        httponly=True,
    )
    return response


@router.post("/logout")
async def logout(request: Request) -> Response:
    root = request.scope.get("root_path", "")
    response = RedirectResponse(f"{root}/", 303)
    # Another site's form arrives without the cookies, and so ends no session.
    for session in auth.sessions(request):
        service(request).sessions.end(session)
    for name in request.cookies.keys() & auth.COOKIES.values():
        response.delete_cookie(name, path=root or "/")
    return response


def _base(request: Request) -> str:
    return f"{request.url.scheme}://{request.url.netloc}{request.scope.get('root_path', '')}"
