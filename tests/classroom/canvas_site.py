"""A loopback stand-in for Canvas, after its documented REST API. It is not the real thing.

Lists come ten at a time, whatever is asked. Files lie on a second origin, which refuses the token.
"""

import itertools
import logging
import threading
from contextlib import contextmanager

from flask import Flask, abort, jsonify, make_response, redirect, request
from werkzeug.serving import make_server

TOKEN = "1~made-up-token"
DUE = "2030-03-01T23:59:59Z"
COURSE = "/api/v1/courses/7"
SUBMISSIONS = f"{COURSE}/assignments/8/submissions"


class Canvas:
    def __init__(self, points):
        self.assignment = {
            **{"id": 8, "course_id": 7, "name": "Week 3", "points_possible": points, "due_at": DUE},
            **{"published": True, "grade_group_students_individually": True},
        }
        self.users, self.submissions, self.files = {}, {}, {}
        self.deducts = None  # None: the course has no late policy
        self.refusals = []  # (method, status, body), each for the next request that fits
        self.after_put = lambda user: None
        self.ids = itertools.count(5000)

    def enrol(self, user, name, section=1):
        enrolments = [{"course_section_id": section}]
        self.users[user] = {"id": user, "sortable_name": name, "enrollments": enrolments}
        self.submissions[user] = {
            **{"user_id": user, "assignment_id": 8, "attempt": None, "submitted_at": None},
            **{"score": None, "cached_due_date": DUE, "submission_comments": []},
        }

    def hand_in(self, users, code, at="2030-03-01T12:00:00Z", name="sums.py"):
        number = next(self.ids)
        self.files[number] = code.encode()
        file = {"id": number, "display_name": name, "size": len(self.files[number])}
        for submission in map(self.submissions.get, users):
            submission.update(
                attempt=(submission["attempt"] or 0) + 1,
                submitted_at=at,
                late=at > submission["cached_due_date"],
                attachments=[{**file, "url": f"{self.url}/files/{number}/download"}],
                group={"id": users[0] if len(users) > 1 else None},
            )

    def grades(self):
        return {user: each["score"] for user, each in self.submissions.items()}

    def pages(self, user):
        comments = self.submissions[user]["submission_comments"]
        return [self.files[number].decode() for each in comments for number in each["files"]]

    def api(self):
        app = Flask(__name__)

        @app.before_request
        def check():
            if request.headers.get("Authorization") != f"Bearer {TOKEN}":
                return jsonify(errors=[{"message": "Invalid"}]), 401, {"WWW-Authenticate": "Bearer"}
            if self.refusals and self.refusals[0][0] == request.method:
                _, status, body = self.refusals.pop(0)
                return body, status

        def paged(items):
            page = int(request.args.get("page", 1))
            response = jsonify(items[10 * page - 10 : 10 * page])
            if len(items) > 10 * page:
                query = "".join(f"&include[]={it}" for it in request.args.getlist("include[]"))
                response.headers["link"] = (
                    f'<{request.base_url}?page={page + 1}{query}>; rel="next"'
                )
            return response

        def shown(submission):
            unasked = {"group", "submission_comments"} - set(request.args.getlist("include[]"))
            return {key: value for key, value in submission.items() if key not in unasked}

        def assignment():
            if request.args.get("override_assignment_dates") == "false":
                return self.assignment
            latest = max(each["cached_due_date"] for each in self.submissions.values())
            return {**self.assignment, "due_at": latest}  # as a teacher sees it

        def late_policy():
            if self.deducts is None:
                abort(404)
            return {"late_policy": {"id": 1, "late_submission_deduction_enabled": self.deducts}}

        def put(user):
            submission, form = self.submissions[user], request.form
            if "submission[posted_grade]" in form:
                submission.update(score=float(form["submission[posted_grade]"]), grader_id=1)
            if "comment[text_comment]" in form:
                files = list(map(int, form.getlist("comment[file_ids][]")))
                comment = {"id": next(self.ids), "comment": form["comment[text_comment]"]}
                submission["submission_comments"].append({**comment, "files": files})
            self.after_put(user)
            return submission

        def ticket(user):
            return {"upload_url": f"{self.store}/upload", "upload_params": {"key": next(self.ids)}}

        sections = [{"id": 1, "name": "Monday"}, {"id": 2, "name": "Friday"}]
        routes = {
            f"GET {COURSE}/assignments/8": assignment,
            f"GET {COURSE}/search_users": lambda: paged(list(self.users.values())),
            f"GET {COURSE}/users": lambda: paged(list(self.users.values())),
            f"GET {COURSE}/sections": lambda: paged(sections),
            f"GET {COURSE}/late_policy": late_policy,
            f"GET {SUBMISSIONS}": lambda: paged(list(map(shown, self.submissions.values()))),
            f"GET {SUBMISSIONS}/<int:user>": lambda user: shown(self.submissions[user]),
            f"PUT {SUBMISSIONS}/<int:user>": put,
            f"POST {SUBMISSIONS}/<int:user>/comments/files": ticket,
            "GET /api/v1/files/<int:n>/create_success": lambda n: {"id": n, "url": "a file"},
            "GET /files/<int:n>/download": lambda n: redirect(f"{self.store}/{n}"),
        }
        for route, view in routes.items():
            method, path = route.split()
            app.add_url_rule(path, route, view, methods=[method])
        return app

    def file_store(self):
        app = Flask(__name__)
        app.before_request(lambda: abort(400) if "Authorization" in request.headers else None)
        app.get("/<int:number>")(lambda number: make_response(self.files[number]))

        @app.post("/upload")
        def upload():
            number = int(request.form["key"])
            self.files[number] = request.files["file"].read()
            place = f"{self.url}/api/v1/files/{number}/create_success"
            return "", 201 if number % 4 < 2 else 303, {"Location": place}  # both are documented

        return app


@contextmanager
def running(points):
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    canvas = Canvas(points)
    apps = (canvas.api(), canvas.file_store())
    servers = [make_server("127.0.0.1", 0, app, threaded=True) for app in apps]
    canvas.url, canvas.store = (f"http://127.0.0.1:{server.port}" for server in servers)
    canvas.address = f"{canvas.url}/courses/7/assignments/8"
    for server in servers:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
    try:
        yield canvas
    finally:
        for server in servers:
            server.shutdown()
