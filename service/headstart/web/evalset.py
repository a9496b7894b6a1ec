from flask import Blueprint

routes = Blueprint("evalset", __name__)
