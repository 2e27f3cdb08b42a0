"""A stand-in for the designer's page: it speaks to a real Designer over its comm, in JSON, and keeps what it is told."""

import json
import threading
from itertools import count

import cteflow_nb as cf

KINDS = ("cards", "containers", "annotations", "sizes", "orderings", "steps", "groups", "statistics")
_VIEWS = count(1)


class Refused(Exception):
    pass


def ids(*nodes, containers=(), annotations=()):
    return {"nodes": list(nodes), "containers": list(containers), "annotations": list(annotations)}


def person(name):
    return {"id": name.lower(), "name": name, "initials": name[0]}


class Page:
    """A command is a method: `page.remove(ids=…)`. Pages of one Designer are views of one widget."""

    def __init__(self, flow_or_designer, name="Ada"):
        is_designer = isinstance(flow_or_designer, cf.Designer)
        self.designer = flow_or_designer if is_designer else cf.Designer(flow_or_designer)
        self.flow, self.view, self.number = self.designer.flow, f"view{next(_VIEWS)}", None
        self.cards, self.containers, self.annotations, self.sizes, self.status = {}, {}, {}, {}, {}
        self.orderings, self.steps, self.groups, self.statistics = {}, {}, {}, {}
        self.messages, self._answers, self._heard = [], {}, threading.Condition()
        self._requests, self._comm = count(1), self.designer.comm
        self._others, self._comm.publish_msg = self._comm.publish_msg, self._hear
        self.snapshot = self.join(person=person(name))

    def _hear(self, kind, data=None, **rest):
        self._others(kind, data=data, **rest)
        if kind != "comm_msg" or data["method"] != "custom":
            return
        text = json.dumps(data["content"], ensure_ascii=False, allow_nan=False).encode()
        message = json.loads(text)
        with self._heard:
            self.messages.append(text)
            if message.get("request") == f"{self.view}:1":
                self._apply(message["result"]["update"])
            elif "update" in message and self.number is not None:
                assert message["update"]["number"] == self.number + 1
                self._apply(message["update"])
            self._answers[message.get("request")] = message
            self._heard.notify_all()

    def _apply(self, update):
        self.number, self.status = update["number"], update["status"]
        for kind in KINDS:
            known = getattr(self, kind) | {item["id"]: item for item in update[kind]["changed"]}
            setattr(self, kind, {key: item for key, item in known.items() if key not in update[kind]["removed"]})

    def until(self, holds):
        with self._heard:
            assert self._heard.wait_for(holds, timeout=60)

    def checked(self):
        self.ping()
        self.until(lambda: not self.status["checking"])
        return self

    def start(self, command, /, content=None, **arguments):
        request = f"{self.view}:{next(self._requests)}"
        sent = json.loads(
            json.dumps({"request": request, "view": self.view, "command": command, "arguments": arguments})
        )
        buffers = [] if content is None else [content.encode()]
        self._comm.handle_msg({"content": {"data": {"method": "custom", "content": sent}}, "buffers": buffers})
        return request

    def answer(self, request):
        self.until(lambda: request in self._answers)
        return self._answers.pop(request)

    def ask(self, command, /, **arguments):
        answer = self.answer(self.start(command, **arguments))
        if "error" not in answer:
            return answer["result"]
        assert not answer["error"]["message"].startswith("cteflow-nb failed"), (command, arguments, answer)
        raise Refused(answer["error"]["message"])

    def __getattr__(self, command):
        if command.startswith("_"):
            raise AttributeError(command)
        return lambda **arguments: self.ask(command, **arguments)

    def places(self):
        return {key: (item["x"], item["y"]) for key, item in (self.cards | self.annotations).items()}

    def titles(self):
        return [change["title"] for change in self.history()["changes"]]
