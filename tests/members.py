"""A site behind a log-in form with a hidden token, whose sessions expire."""

import itertools
from urllib.parse import parse_qsl

from tests.web import Answer, html, moved

PASSWORD = "sésame & co"
SETTING = 'login = {url = "/login", fields = {user = "bot", password = "${MEMBER_PASSWORD}"}}'
FORMS = """<form action="/search"><input name="q"></form>
<form method="post" action="/join"><input name="user">
<input type="password" name="password"><input type="password"></form>
<form method="post" action="%s"><input type="hidden" name="token" value="%s"><input name="user">
<input type="password" name="password"><input type="checkbox" name="remember">
<button name="go" value="1">Go</button></form>"""


class Members:
    """Makes a site answer with `pages` to a session, for so many requests, and otherwise with `closed`."""

    def __init__(self, site, lifetime=1000):
        self.site, self.lifetime, self.action = site, lifetime, "/session"
        self.pages, self.public, self.posts = {"/": html()}, {}, []
        self.closed = lambda path: moved(f"/login?next={path}", 302)
        self.wrong = lambda path: self.form()
        self._sessions, self._numbers = {}, itertools.count()
        site.other = self._answer

    def form(self):
        token = f"t{next(self._numbers)}"
        return Answer(FORMS % (self.action, token), headers={"Set-Cookie": f"token={token}; Path=/"})

    def expire(self):
        self._sessions.clear()

    def _answer(self, path):
        return lambda hit: self._reply(path, hit)

    def _reply(self, path, hit):
        cookies = dict(pair.split("=") for pair in hit.headers.get("cookie", "").split("; ") if pair)
        if hit.method == "POST":
            self.posts.append(sent := dict(parse_qsl(hit.body.decode())))
            if sent != {"token": cookies.get("token"), "user": "bot", "password": PASSWORD, "go": "1"}:
                return self.wrong(path)
            self._sessions[session := f"s{next(self._numbers)}"] = self.lifetime
            return Answer(status=303, headers={"Location": "/", "Set-Cookie": f"session={session}; HttpOnly"})
        if path.startswith("/login"):
            return self.form()
        if path in self.public:
            return self.public[path]
        if not self._sessions.get(session := cookies.get("session")):
            return self.closed(path)
        self._sessions[session] -= 1
        return self.pages.get(path) or Answer(status=404)
