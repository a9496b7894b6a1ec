"""Compresses an annotation's stored regions, which are most of the database, to a sixth."""

import zlib

# zlib finds these words as if they came before each annotation. They are part of the stored
# format: a change needs a migration.
_DICTIONARY = (
    b'"choices":["text":["labels":["start":"end":"points":[["polygonlabels":["draft_created_at":'
    b'"prediction":{"id":,"unique_id":"","result":[],"completed_by":,"lead_time":,"created_at":'
    b'"20Z","parent_prediction":,"headstart_paired":{"id":,"model_version":"","score":0.,'
    b'"created_at":"20Z","result":[{"type":"rectanglelabels","id":"","from_name":"label",'
    b'"to_name":"image","origin":"manual","original_width":,"origin":"prediction-changed",'
    b'"score":0.,"rotation":0.0,"rectanglelabels":[""]}},{"type":"rectanglelabels","id":"",'
    b'"from_name":"label","to_name":"image","origin":"prediction","score":0.,"original_width":'
    b'.0,"original_height":.0,"value":{"x":,"y":,"width":,"height":'
)


def compress(regions: bytes) -> bytes:
    compressor = zlib.compressobj(zdict=_DICTIONARY)
    return compressor.compress(regions) + compressor.flush()


def decompress(stored: bytes) -> bytes:
    return zlib.decompressobj(zdict=_DICTIONARY).decompress(stored)
