"""The stand-in for Label Studio, with a record of its calls and faults on request."""

import json

from headstart.demo.stand_in import StandIn


class Faulty(StandIn):
    """Set `fault` to a function of the call. What it returns, unless None, is the reply."""

    def __init__(self):
        super().__init__()
        self.calls = []
        self.fault = None

    def respond(self, call):
        self.calls.append(call)
        fault = self.fault
        return (fault and fault(call)) or super().respond(call)

    def fetched(self):
        """The id of each task, as often as its content was asked for."""
        return [task for call in self.calls for task in selected(call)]


def selected(call):
    query = json.loads(call.query.get("query", "{}"))
    return query.get("selectedItems", {}).get("included", [])


def refusal(status, **headers):
    return status, {"detail": "Made to fail."}, {k.replace("_", "-"): v for k, v in headers.items()}


def absent(_call):
    raise ConnectionAbortedError  # the connection closes with no reply
