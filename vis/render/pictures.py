"""Images as coloured half blocks. Importing this loads Pillow."""

import warnings
from io import BytesIO
from typing import NamedTuple

from PIL import Image, ImageOps, UnidentifiedImageError
from rich_pixels import Pixels

MAX_PIXELS = 40_000_000
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP")
"""Pillow knows many more, and runs other programs for some."""
_MAX_COLUMNS, _MAX_ROWS = 100, 32
_TOO_LARGE = f"it has more than {MAX_PIXELS // 1_000_000} million pixels"


class Picture(NamedTuple):
    width: int
    height: int
    thumbnail: Image.Image

    def draw(self, columns: int) -> Pixels:
        pixels: Pixels = Pixels.from_image(_within(self.thumbnail, columns))
        return pixels


def decode_picture(data: bytes) -> Picture:
    """The picture in some bytes. Raises ValueError, with the reason in words."""
    # Pillow's warnings would be printed over the screen.
    warnings.filterwarnings("ignore", module=r"PIL\.")
    try:
        with Image.open(BytesIO(data), formats=_FORMATS) as image:
            width, height = image.size
            if width * height > MAX_PIXELS:
                raise Image.DecompressionBombError
            return Picture(width, height, _thumbnail(image))
    except Image.DecompressionBombError:
        raise ValueError(_TOO_LARGE) from None
    except UnidentifiedImageError:
        raise ValueError("it is not a PNG, JPEG, GIF, WebP or BMP image") from None
    except Exception as error:  # Pillow's decoders raise many kinds
        raise ValueError(f"it is damaged ({error})") from None


def _thumbnail(image: Image.Image) -> Image.Image:
    image.draft(None, (_MAX_COLUMNS, 2 * _MAX_ROWS))
    ImageOps.exif_transpose(image, in_place=True)
    small = _within(image if image.mode in ("RGB", "RGBA") else image.convert("RGBA"), _MAX_COLUMNS)
    return Image.alpha_composite(Image.new("RGBA", small.size, "white"), small.convert("RGBA"))


def _within(image: Image.Image, columns: int) -> Image.Image:
    """Pillow's own `thumbnail` can leave a thin image without a single row."""
    scale = min(columns / image.width, 2 * _MAX_ROWS / image.height, 1)
    width, height = (max(round(side * scale), 1) for side in image.size)
    return image.resize((width, height), reducing_gap=2.0)
