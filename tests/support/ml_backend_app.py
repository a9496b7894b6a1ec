"""A backend on label-studio-ml, behind a password. It runs in that package's own environment."""

import json
import sys
from pathlib import Path

from flask import request
from label_studio_ml.api import init_app
from label_studio_ml.model import LabelStudioMLBase

port, events, user, password = sys.argv[1:]


def box(x):
    value = {"x": x, "y": 10, "width": 15, "height": 25, "rectanglelabels": ["car"]}
    return {"type": "rectanglelabels", "from_name": "label", "to_name": "image", "value": value}


class TwoCars(LabelStudioMLBase):
    def predict(self, tasks, **_):
        """The file `weights` moves the first car. Tasks marked `bare` are left out, as by
        HumanSignal's examples when they find nothing."""
        Path("token").write_text(self.access_token or "")
        weights = Path("weights")
        cars = [box(int(weights.read_text()) if weights.exists() else 5), box(50)]
        return [{"result": cars, "score": 0.8} for task in tasks if not task["data"].get("bare")]


# With a folder for models, it takes a new name after each annotation.
app = init_app(model_class=TwoCars, model_dir="models" if Path("models").exists() else None)


@app.before_request
def check_and_note():
    given = request.authorization
    if not given or (given.username, given.password) != (user, password):
        return "Log in.", 401
    if request.path == "/webhook":
        with Path(events).open("a") as file:
            print(json.dumps(request.json), file=file)
    return None


app.run(host="127.0.0.1", port=int(port))
