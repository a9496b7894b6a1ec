import io

from PIL import Image

from headstart.evalset.lookalikes import Lookalikes, pictures_in
from tests.support.footage import Belt, Look
from tests.support.pictures import saved, shot


def test_a_heavily_compressed_copy_is_found_among_frames_that_look_alike():
    belt = Belt(Look(defect_contrast=90, defect_size=16), seed=0)
    scene = belt.scene()
    frames = [shot(belt, belt.with_defect(scene)) for _ in range(150)]
    known = Lookalikes([next(pictures_in(frame)) for frame in frames])
    copies = (saved(Image.open(io.BytesIO(frame)), quality=10) for frame in frames)
    assert None not in [known.find(next(pictures_in(copy))) for copy in copies]
