"""The download handler for ftp (RFC 959 and 3659). A folder is a page of links, and a file's time and size its ETag."""

import re
from collections import defaultdict
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from datetime import UTC, datetime
from email.utils import format_datetime
from html import escape
from urllib.parse import quote, unquote, urlsplit

import aioftp
from scrapy.http import Response

from crawler.network.network import Network
from crawler.schemes.base import Download, Failed, Handler
from pipelines.items.urls import origin

BYTES = "latin-1"  # carries a name's bytes whatever their encoding
UNESCAPED = "/!$()*+,=@"  # as in a URL that someone types
HTML = "text/html; charset=utf-8"

# Servers have one code for a wrong password and a full house, and one for a missing file and a closed one.
_FULL = re.compile(r"too many|maximum|limit|try again", re.IGNORECASE)
_CLOSED = re.compile(r"denied|permi|privilege", re.IGNORECASE)


class FtpHandler(Handler):
    def __init__(self, network: Network, timeout: float, max_bytes: int) -> None:
        super().__init__(network, timeout, max_bytes)
        self._idle: defaultdict[str, list[aioftp.Client]] = defaultdict(list)  # by origin
        self._refused: set[str] = set()  # origins that have turned down the log-in, which is not tried again

    async def fetch(self, download: Download) -> Response:
        path = unquote(urlsplit(download.url).path, BYTES) or "/"
        if re.search(r"[\0\r\n]", path):
            raise Failed("client_error", "FTP cannot name a file with a line break")
        if (root := origin(download.url)) in self._refused:
            return await self._refusal(download)
        try:
            client = await self._client(download.url)
            try:
                response = await _get(client, path, download)
            except BaseException:
                client.close()  # it may be in the middle of a reply
                raise
        except aioftp.StatusCodeError as error:
            if root in self._refused:
                return await self._refusal(download)
            raise Failed("unreachable", _reply(error)) from None
        except (ValueError, IndexError, OverflowError):
            raise Failed("unreachable", "its answer is not valid FTP") from None
        if len(response.body) == download.keep_bytes:  # its transfer was broken off
            client.close()
        else:
            self._idle[root].append(client)
        return response

    async def close(self) -> None:
        for clients in self._idle.values():
            for client in clients:
                client.close()
        await super().close()

    async def _client(self, url: str) -> aioftp.Client:
        """A connection that is logged in."""
        idle = self._idle[origin(url)]
        client = idle.pop() if idle else None
        if client and not client.stream.reader.at_eof():
            try:
                await client.command("NOOP", "2xx")
                return client
            except (OSError, aioftp.StatusCodeError):  # the server has tired of it
                client.close()
        client = await self._connect(url)
        try:
            await self._log_in(client, url)
            await client.command("OPTS UTF8 ON", "xxx")
            await client.command("TYPE I", "2xx")
        except BaseException:
            client.close()
            raise
        return client

    async def _connect(self, url: str) -> aioftp.Client:
        """Data connections go to this same address, whatever other one the server names."""
        *others, last = await self.addresses(url)
        client, port = aioftp.Client(encoding=BYTES, trust_server_pasv_ipv4_address=False), urlsplit(url).port or 21
        for address in others:
            with suppress(OSError):
                await client.connect(address, port)
                return client
        await client.connect(last, port)
        return client

    async def _log_in(self, client: aioftp.Client, url: str) -> None:
        given = self.network.credentials(url)
        account = (given.username, given.password) if given and given.username else ("anonymous", "firkinbot@")
        try:
            await client.login(*(text.encode().decode(BYTES) for text in account))
        except aioftp.StatusCodeError as error:
            if error.received_codes[-1] == "530" and not _FULL.search(_reply(error)):
                self._refused.add(origin(url))
            raise

    async def _refusal(self, download: Download) -> Response:
        if (given := self.network.credentials(download.url)) and given.username:
            raise await self.login_failed(origin(download.url), "it answered 530; check `username` and `password`")
        return download.response(401)


async def _get(client: aioftp.Client, path: str, download: Download) -> Response:
    try:
        if path.endswith("/"):
            return await _folder(client, path, download)
        if (await client.command(f"CWD {path}", ("2xx", "5xx")))[0].matches("2xx"):
            return download.response(301, {"Location": download.url.partition("?")[0] + "/"})
        return await _file(client, path, download)
    except aioftp.StatusCodeError as error:
        if error.received_codes[-1] not in ("550", "553"):
            raise
        closed = _CLOSED.search(_reply(error).replace(path, "")) or await _fact(client, f"SIZE {path}")
        return download.response(403 if closed else 404)


async def _folder(client: aioftp.Client, path: str, download: Download) -> Response:
    await client.command(f"CWD {path}", "2xx")
    page = [f"<title>Index of {_shown(path)}</title><ul>"]
    for name in await _names(client, download):
        page.append(f'<li><a href="./{quote(name, UNESCAPED, BYTES)}">{_shown(name)}</a>')
    return download.response(200, {"Content-Type": HTML}, "\n".join(page).encode())


def _shown(name: str) -> str:
    return escape(name.encode(BYTES).decode(errors="replace"))


async def _names(client: aioftp.Client, download: Download) -> list[str]:
    """Those in the current folder. Without MLSD, a folder's lacks its slash until it is asked for."""
    try:
        entries = [line.partition(" ") for line in await _lines(client, "MLSD", download)]
    except aioftp.StatusCodeError as error:
        if not error.received_codes[-1].matches("50x"):
            raise
    else:
        named = ((facts.lower(), name) for facts, _, name in entries if not re.search("type=[cp]dir", facts.lower()))
        return sorted(name + "/" * ("type=dir" in facts) for facts, name in named)
    try:
        return sorted({line.rpartition("/")[2] for line in await _lines(client, "NLST", download)} - {"", ".", ".."})
    except aioftp.StatusCodeError as error:
        if not re.search("no files|not found|no such file", _reply(error), re.IGNORECASE):  # as an empty folder gives
            raise
        return []


async def _lines(client: aioftp.Client, command: str, download: Download) -> list[str]:
    async with client.get_stream(command, "1xx") as stream:
        listing = await download.read(stream.iter_by_block(), HTML)
    return re.findall(r"[^\r\n]+", listing.decode(BYTES))


async def _file(client: aioftp.Client, path: str, download: Download) -> Response:
    size, time = await _fact(client, f"SIZE {path}"), await _fact(client, f"MDTM {path}")
    headers = {}
    with suppress(ValueError):
        modified = datetime.strptime(time[:14], "%Y%m%d%H%M%S").replace(tzinfo=UTC)
        headers = {"ETag": f'"{time}-{size}"', "Last-Modified": format_datetime(modified, usegmt=True)}
    if headers and download.validators.get("If-None-Match") == headers["ETag"]:
        return download.response(304, headers)

    async def chunks() -> AsyncGenerator[bytes, None]:  # so that no transfer is begun for a file that is not wanted
        async with client.get_stream(f"RETR {path}", "1xx") as stream:
            async for chunk in stream.iter_by_block(1 << 16):
                yield chunk

    async with aclosing(chunks()) as transfer:
        return download.response(200, headers, await download.read(transfer, size=int(size) if size else None))


async def _fact(client: aioftp.Client, command: str) -> str:
    """The number that a server answers with, or "" if it does not know the command."""
    code, lines = await client.command(command, ("213", "5xx"))
    return found[0] if code == "213" and (found := re.search(r"\d+(\.\d+)?", lines[-1])) else ""


def _reply(error: aioftp.StatusCodeError) -> str:
    text = error.info if isinstance(error.info, str) else " ".join(error.info)
    return f"the server answered {error.received_codes[-1]!a} {text.strip()[:200]!a}".replace("'", "")
