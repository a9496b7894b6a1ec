from msgspec import Struct


class CleanScore(Struct):
    pass
