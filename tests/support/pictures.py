"""Generates pictures, and copies of them as other programs would save them."""

import io

from PIL import Image


def saved(image, format_="JPEG", **options):
    content = io.BytesIO()
    image.save(content, format_, **options)
    return content.getvalue()


def copies(content):
    """The ways in which a frame is saved again, by name."""
    image = Image.open(io.BytesIO(content)).convert("RGB")
    width, height = image.size
    exif = Image.Exif()
    exif[0x0112] = 6
    on_its_side = image.transpose(Image.Transpose.ROTATE_90)
    nearest, lanczos = Image.Resampling.NEAREST, Image.Resampling.LANCZOS
    return {
        "PNG": saved(image, "PNG", compress_level=1),
        "JPEG 75": saved(image, quality=75),
        "JPEG 30": saved(image, quality=30),
        "JPEG 10": saved(image, quality=10),
        "WebP 60": saved(image, "WEBP", quality=60, method=0),
        "half": saved(image.resize((width // 2, height // 2), lanczos), quality=60),
        "half, nearest": saved(image.resize((width // 2, height // 2), nearest)),
        "quarter": saved(image.resize((width // 4, height // 4)), quality=50),
        "224 square": saved(image.resize((224, 224))),
        "224 square, nearest": saved(image.resize((224, 224), nearest)),
        "96 wide": saved(image.resize((96, round(96 * height / width)))),
        "halved and enlarged": saved(image.reduce(2).resize(image.size)),
        "enlarged": saved(image.resize((width * 3 // 2, height * 3 // 2))),
        "EXIF tag only": saved(image, exif=exif),
        "turned, with EXIF": saved(on_its_side, exif=exif),
        "turned and halved": saved(on_its_side.resize((height // 2, width // 2))),
        "mirrored": saved(image.transpose(Image.Transpose.FLIP_LEFT_RIGHT)),
        "grey": saved(image.convert("L")),
    }


def shot(belt, scene):
    return saved(Image.fromarray(belt.shoot(scene)), quality=belt.look.quality)


RED_PATCH = 120, 400, 300, 560  # left, top, right and bottom in the upright photo, of 600 by 800


def turned_photo():
    """A grey JPEG with a red patch, stored on its side with an EXIF tag, as a phone does."""
    upright = Image.new("RGB", (600, 800), "grey")
    upright.paste("red", RED_PATCH)
    exif = Image.Exif()
    exif[0x0112] = 6
    return saved(upright.rotate(90, expand=True), exif=exif, quality=95, subsampling=0)
