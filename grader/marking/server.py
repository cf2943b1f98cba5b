"""The marking page's server. It answers only its own page, on this machine, given the token."""

from __future__ import annotations

import logging
import secrets
import socket
import threading

from flask import Flask, Response, abort, jsonify, request
from werkzeug.serving import BaseWSGIServer, make_server

from grader.classroom.store.codec import decode
from grader.classroom.store.marks import Value
from grader.classroom.store.totalling import Anchor
from grader.formats.html import environment
from grader.marking.desk import Desk, Refused, Work
from grader.marking.groups import Group, find_groups
from grader.marking.views import TEMPLATES, Views
from grader.model.errors import UsageError
from grader.model.frozen import frozen

HOST = "127.0.0.1"
GROUPS = "groups"
_OWN_NAMES = (HOST, "localhost")
_NOT_UNDERSTOOD = "The request was not understood. Reload the page."
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",  # the page itself says the rest
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@frozen
class Ask:
    """One request from the page: a change to make, and what to show after it."""

    show: str = ""  # a work's key, or GROUPS; empty for the list alone
    hide_names: bool = False
    by: str = ""
    do: str = ""  # empty for no change
    work: str = ""
    group: str = ""
    members: tuple[str, ...] = ()  # those of the group who are chosen
    key: str = ""  # of a comment or a change
    seen: tuple[str, ...] = ()  # the changes that the marker was looking at
    item: str = ""
    points: float | None = None
    text: str = ""
    file: int = 0
    line: int = 0


class Marking:
    """Serves one request at a time. Other servers on the same folder need no lock."""

    def __init__(self, desk: Desk) -> None:
        self._desk, self._lock = desk, threading.Lock()
        self._grouped: tuple[dict[str, Work], list[Group]] | None = None

    def answer(self, ask: Ask) -> dict[str, object]:
        with self._lock:
            self._desk.refresh()
            if ask.do:
                self._change(ask)
            views, html = Views(self._desk, ask.hide_names), None
            if ask.show == GROUPS:
                html = views.groups(self._groups())
            elif ask.show:
                html = views.work(self._desk.work(ask.show))
            return {"works": views.class_list(), "html": html}

    def _groups(self) -> list[Group]:
        if self._grouped is None or self._grouped[0] is not self._desk.works:
            self._grouped = (self._desk.works, find_groups(self._desk.works.values()))
        return self._grouped[1]

    def _change(self, ask: Ask) -> None:
        desk, by = self._desk, ask.by.strip()
        if not by:
            raise Refused("Put your name at the top first; it is kept with each mark.")
        match ask.do:
            case "points":
                desk.set_points(desk.work(ask.work), ask.item, ask.points, ask.text, by, ask.seen)
            case "finish":
                desk.finish(desk.work(ask.work), by, ask.seen)
            case "comment":
                work = desk.work(ask.work)
                desk.comment(work, ask.key, ask.text, work.anchor(ask.file, ask.line), by, ask.seen)
            case "define":
                places = self._places(ask)
                key = desk.define(
                    ask.key, Value(ask.points, ask.text.strip(), ask.item), by, ask.seen
                )
                desk.give(key, places, by)
            case "delete":
                desk.define(ask.key, None, by, ask.seen)
            case "give":
                desk.give(ask.key, self._places(ask), by)
            case "take":
                desk.take_back(ask.key, (work for work, _ in self._places(ask)), by)
            case "settle":
                desk.settle(ask.key, by, ask.seen)
            case _:
                raise Refused(_NOT_UNDERSTOOD)

    def _places(self, ask: Ask) -> list[tuple[Work, Anchor]]:
        if ask.work:
            work = self._desk.work(ask.work)
            return [(work, work.anchor(ask.file, ask.line))]
        members = (group.members for group in self._groups() if group.key == ask.group)
        chosen = [member for key, member in next(members, {}).items() if key in ask.members]
        if ask.group and not chosen:
            raise Refused("Nobody in that group is chosen.")
        return [(each.work, each.work.anchor(each.file, each.line)) for each in chosen]


def make_app(desk: Desk, token: str, marker: str) -> Flask:
    app, marking = Flask(__name__, static_folder=None), Marking(desk)
    app.config["MAX_CONTENT_LENGTH"] = 1024 * 1024

    @app.before_request
    def refuse_strangers() -> None:
        # Any port will do, since a marker may come through an SSH tunnel.
        if request.host.partition(":")[0] not in _OWN_NAMES:
            abort(403, "This server answers only to its own address.")
        if request.headers.get("Origin") not in (None, f"http://{request.host}"):
            abort(403, "This server answers only its own page.")
        if not secrets.compare_digest(request.args.get("token", "").encode(), token.encode()):
            abort(403, "Open the whole address that grader mark printed, with its token.")

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.get("/")
    def page() -> str:
        template = environment(TEMPLATES).get_template("page.html")
        return template.render(index=desk.index, marker=marker)

    @app.post("/")
    def answer() -> tuple[Response, int]:
        try:
            ask = decode(Ask, request.get_data())
        except ValueError:
            return jsonify(error=_NOT_UNDERSTOOD), 400
        try:
            return jsonify(marking.answer(ask)), 200
        except (Refused, UsageError) as refusal:
            return jsonify(error=str(refusal)), 409
        except OSError as error:
            return jsonify(error=f"The batch folder cannot be used: {error.strerror}."), 500

    return app


def listen(desk: Desk, port: int, marker: str) -> tuple[BaseWSGIServer, str]:
    """The server, not yet serving, and the address to open."""
    logging.getLogger("werkzeug").setLevel(logging.ERROR)  # its log would repeat the token
    token = secrets.token_urlsafe(24)
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        raise UsageError(f"Cannot listen on port {port}: {error.strerror}") from None
    with listener:
        port = listener.getsockname()[1]
        app = make_app(desk, token, marker)
        server = make_server(HOST, port, app, threaded=True, fd=listener.fileno())
    return server, f"http://{HOST}:{port}/?token={token}"
