"""A stand-in for anaconda.org."""

import json

from support.web import Server


class Anaconda(Server):
    """The service's API, with its storage on another port."""

    def __init__(self, storage):
        super().__init__(self.answer)
        self.storage = storage
        self.things = {}
        self.staged = {}

    def answer(self, request):
        kind, _, rest = request.path.strip("/").partition("/")
        if kind in ("", "user"):
            return 200, '{"login": "me"}'
        if kind == "stage" and ("dist", rest) not in self.things:
            self.staged[rest] = json.loads(request.body)
            return 200, json.dumps({"post_url": self.storage.url, "form_data": {"key": "k"}, "dist_id": "id"})
        if kind == "commit" and ("dist", rest) not in self.things:
            self.things["dist", rest] = {"sha256": self.staged[rest]["sha256"], "labels": self.staged[rest]["channels"]}
            return 200, "{}"
        if kind in ("stage", "commit"):
            return 409, '{"error": "exists"}'
        if kind == "package" and request.method == "GET" and (kind, rest) in self.things:
            self.things[kind, rest]["files"] = [
                {**about, "version": path.split("/")[2], "basename": path.split("/", 3)[3]}
                for (what, path), about in self.things.items()
                if what == "dist" and path.startswith(rest + "/")
            ]
        if request.method == "POST":
            self.things[kind, rest] = {"package_types": ["conda", "pypi"]}
        if (kind, rest) not in self.things:
            return 404, '{"error": "not found"}'
        return 200, json.dumps((self.things.pop if request.method == "DELETE" else self.things.get)((kind, rest)))
