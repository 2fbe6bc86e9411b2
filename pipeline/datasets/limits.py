"""Sizes well above real use, past which a file is refused before it fills the memory."""

import math

from pipeline.base.errors import UserError

MAX_BYTES = 8 * 2**30
MAX_EXPANSION = 200  # MNIST shrinks 5 to 60 times, by format; a run of zeros, 1,000 times
ALWAYS_ALLOWED_BYTES = 256 * 2**20
MIN_SIDE, MAX_SIDE = 4, 512
MAX_CLASSES = 1000


def is_square(pixels: int) -> bool:
    return pixels >= MIN_SIDE**2 and math.isqrt(pixels) ** 2 == pixels


def check_size(name: str, size: int, packed_size: int | None = None) -> None:
    if size > MAX_BYTES:
        raise UserError(
            f"{name} holds more than the limit of {MAX_BYTES >> 30} GiB; use a part of it"
        )
    if packed_size is not None and size > max(ALWAYS_ALLOWED_BYTES, MAX_EXPANSION * packed_size):
        raise UserError(
            f"{name} unpacks to more than the limit of {MAX_EXPANSION} times its size; "
            "if you trust it, save it uncompressed"
        )


def check_side(name: str, height: int, width: int) -> None:
    if min(height, width) < MIN_SIDE or max(height, width) > MAX_SIDE:
        raise UserError(
            f"{name}: a picture's sides must be from {MIN_SIDE} to the limit of {MAX_SIDE}, "
            f"not {height}x{width}; resize the pictures"
        )
