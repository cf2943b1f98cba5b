"""The marking page's server. It answers only its own page, on this machine, given the token."""

from __future__ import annotations

import logging
import secrets
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from flask import Flask, Response, abort, jsonify, request, send_from_directory
from werkzeug.serving import BaseWSGIServer, make_server

from grader.classroom.marking.book import InClash
from grader.classroom.marking.log import MarkValue
from grader.classroom.marking.page.actions import Action, Outdated, ShownWork, work_at
from grader.classroom.marking.page.desk import ChangeRefused, MarkingDesk
from grader.classroom.marking.page.groups import Group, find_groups
from grader.classroom.marking.page.views import TEMPLATES, PageRenderer
from grader.classroom.store.codec import decode
from grader.formats.html import environment
from grader.model.errors import UsageError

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


@dataclass(frozen=True)
class PageRequest:
    """One request from the page: a change to make, and what to show after it."""

    show: str = ""  # a work's key, or GROUPS; empty for the list alone
    looking: ShownWork | None = None  # the work that is on the page, if it is to be shown again
    hide_names: bool = False
    only: str = ""  # the item that the marker is going through, if they have chosen one
    by: str = ""
    do: str = ""  # empty for no change
    places: tuple[ShownWork, ...] = ()  # one student, or those of a group who are ticked
    group: str = ""
    key: str = ""  # of a comment, a side, a change or an action
    seen: tuple[str, ...] = ()  # the changes of a reusable comment that the page showed
    item: str = ""
    points: float | None = None
    text: str = ""
    rows: tuple[str, ...] = ()
    member: int = 0

    @property
    def place(self) -> ShownWork:
        if len(self.places) != 1:
            raise ChangeRefused(_NOT_UNDERSTOOD)
        return self.places[0]

    @property
    def value(self) -> MarkValue:
        return MarkValue(self.points, self.text.strip(), self.item, self.rows)


class MarkingService:
    """Answers one request at a time. Other servers on the same folder need no lock."""

    def __init__(self, desk: MarkingDesk, token: str) -> None:
        self._desk, self._token, self._lock = desk, token, threading.Lock()
        self._start_grouping()

    def answer(self, ask: PageRequest) -> dict[str, object]:
        with self._lock:
            self._desk.refresh()
            action, outdated = "", ""
            try:
                if ask.looking:
                    work_at(self._desk, ask.looking)
                action = self._change(ask) if ask.do else ""
            except Outdated as news:
                outdated = str(news)
            only = self._desk.book.item(ask.only)
            views, html = PageRenderer(self._desk, ask.hide_names, ask.by.strip(), only), None
            if ask.show == GROUPS:
                html = views.groups(self._groups())
            elif ask.show:
                html = views.work(self._desk.work(ask.show), self._token)
            return {
                "works": views.class_list,
                "items": [{"id": item.id, "title": item.title} for item in self._desk.book.items],
                "html": html,
                "action": action,
                "outdated": outdated,
                "overtaken": bool(ask.looking and self._is_overtaken(ask.looking, action)),
            }

    def _is_overtaken(self, looking: ShownWork, action: str) -> bool:
        """Say whether the answer shows another marker's points, which the page did not."""
        work = self._desk.work(looking.work)
        changes = self._desk.marks(work).history.changes
        own = [change.id for change in changes if action and change.action == action]
        return self._desk.has_moved_since(work, [*looking.marks, *own])

    def _start_grouping(self) -> None:
        """The groups are found while the browser opens and the marker reads the first page."""
        self._grouped_works, threads = self._desk.works, ThreadPoolExecutor(1)
        self._grouping = threads.submit(find_groups, list(self._grouped_works.values()))
        threads.shutdown(wait=False)

    def _groups(self) -> list[Group]:
        if self._grouped_works is not self._desk.works:
            self._start_grouping()
        return self._grouping.result()

    def _change(self, ask: PageRequest) -> str:
        """Make the change, and return the id of its action unless it changed nothing."""
        if not ask.by.strip():
            raise ChangeRefused("Put your name at the top first; it is kept with each mark.")
        action = Action(self._desk, ask.by.strip())
        try:
            self._carry_out(ask, action)
        except InClash as clash:
            work = next(work for work in self._desk.works.values() if work.id == clash.student)
            name = PageRenderer(self._desk, ask.hide_names, "").name(work)
            raise ChangeRefused(f"Markers disagree about {name}. Settle that first.") from None
        return action.id if action.save() else ""

    def _carry_out(self, ask: PageRequest, action: Action) -> None:
        match ask.do:
            case "points":
                action.set_points(ask.place, ask.item, ask.points, ask.text)
            case "finish":
                action.finish(ask.place, ask.only)
            case "comment":
                action.comment(ask.place, ask.text)
            case "reword":
                action.reword(ask.place, ask.key, ask.text)
            case "define":
                self._give(action.define(ask.value), ask, action)
            case "redefine":
                action.redefine(ask.key, ask.value, ask.seen)
            case "delete":
                action.delete(ask.key, ask.seen)
            case "give":
                self._give(ask.key, ask, action)
            case "take":
                action.take_back(ask.key, ask.places, ask.group)
            case "keep":
                action.keep_side(ask.place, ask.item, ask.key)
            case "choose":
                action.keep_wording(ask.places, ask.key, ask.seen)
            case "confirm":
                action.confirm(ask.place, ask.member, ask.key)
            case "undo":
                action.undo(ask.key, ask.places)
            case _:
                raise ChangeRefused(_NOT_UNDERSTOOD)

    def _give(self, key: str, ask: PageRequest, action: Action) -> None:
        groups = self._groups() if ask.group else []
        members = next((group.members for group in groups if group.key == ask.group), {})
        for place in ask.places:
            member = members.get(place.work)
            action.give(key, place, ask.group, member.rows if member else ())


def make_app(desk: MarkingDesk, token: str, marker: str) -> Flask:
    app, marking = Flask(__name__, static_folder=None), MarkingService(desk, token)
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
        if request.endpoint == "picture":  # Its name is its digest, so it never changes.
            response.headers["Cache-Control"] = "private, max-age=86400"
        return response

    @app.get("/")
    def page() -> str:
        template = environment(TEMPLATES).get_template("page.html")
        return template.render(index=desk.index, marker=marker)

    @app.get("/pictures/<name>")
    def picture(name: str) -> Response:
        return send_from_directory(desk.picture("").resolve(), name)

    @app.post("/")
    def answer() -> tuple[Response, int]:
        try:
            ask = decode(PageRequest, request.get_data())
        except ValueError:
            return jsonify(error=_NOT_UNDERSTOOD), 400
        try:
            return jsonify(marking.answer(ask)), 200
        except (ChangeRefused, UsageError) as refusal:
            return jsonify(error=str(refusal)), 409
        except OSError as error:
            return jsonify(error=f"The batch folder cannot be used: {error.strerror}."), 500

    return app


def listen(desk: MarkingDesk, port: int, marker: str) -> tuple[BaseWSGIServer, str]:
    """Open the port, and return the server, which is not yet serving, and its address."""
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
