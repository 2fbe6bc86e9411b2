"""Made-up photographs, scans and drawings of MNIST digits."""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageFilter
from scipy import ndimage


def encoded(picture, format="PNG", **options):
    file = io.BytesIO()
    picture = Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture
    picture.save(file, format, **options)
    file.seek(0)
    return file


def written(digit, size, pen=None):
    """Ink from 0 to 1, cropped, about `size` pixels long and with strokes `pen` pixels wide."""
    fine = np.asarray(Image.fromarray(digit).resize((140, 140), Image.Resampling.BICUBIC)) > 110
    if pen:
        pad = int(pen * 50 / size) + 1
        from_middle = ndimage.distance_transform_edt(~np.pad(_skeleton(fine), pad))
        fine = from_middle <= pen * 50 / size
    picture = Image.fromarray(fine * np.uint8(255))
    picture = picture.crop(picture.getbbox())
    shape = [max(1, round(n * size / max(picture.size))) for n in picture.size]
    return np.asarray(picture.resize(shape, Image.Resampling.BILINEAR)) / np.float32(255)


def lettering(rows, rng, size=40, pen=3, gap=0.3, slant=0, broken=False):
    """Ink from 0 to 1 for rows of pictures of digits. None in a row stands for a space.

    `gap` is a share of the size; below 0, the digits touch. `slant` is in degrees.
    """
    ink = np.zeros(((2 * len(rows) + 1) * size, (2 * max(map(len, rows)) + 1) * size), np.float32)
    for n, row in enumerate(rows):
        left = size // 2
        for digit in row:
            if digit is None:
                left += size
                continue
            strokes = written(digit, int(size * rng.uniform(0.9, 1.1)), pen)
            if broken:
                strokes[int(len(strokes) * rng.uniform(0.25, 0.75)) :][: size // 14] = 0
            top = int(size * (1.7 * n + rng.uniform(0.9, 1.1))) - len(strokes) // 2
            place = ink[top : top + len(strokes), left : left + strokes.shape[1]]
            np.maximum(place, strokes, out=place)
            left += strokes.shape[1] + round(size * gap * rng.uniform(0.6, 1.4))
    turned = Image.fromarray(ink).rotate(slant, Image.Resampling.BILINEAR, expand=True)
    return np.array(turned.crop(turned.getbbox()))


def _skeleton(mask):
    """Peels each side in turn, sparing the ends of strokes and the pixels that join them."""
    ring = [(-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1)]
    mask = np.pad(mask, 1)
    for side in [0, 4, 2, 6] * 12:
        y, x = np.nonzero(mask)
        around = np.array([mask[y + dy, x + dx] for dy, dx in ring])
        arcs = (around & ~np.roll(around, 1, axis=0)).sum(axis=0)
        peel = ~around[side] & (arcs == 1) & (around.sum(axis=0) > 2)
        mask[y[peel], x[peel]] = False
    return mask


def photograph(
    digit,
    rng,
    shape=(240, 320),
    size=110,
    pen=4,
    darkness=0.75,
    grainy=False,
    broken=False,
    lines=None,
    line_darkness=0.3,
    table=None,
    shadow=0.0,
    specks=0,
    noise=3,
    tilt=4,
    wander=0.25,
    negative=False,
):
    """A grey picture of a digit, of the ink that `lettering` gives, or with None of empty paper."""
    height, width = shape
    y, x = np.mgrid[:height, :width].astype(np.float32)
    y, x = y - height / 2, x - width / 2
    slope = np.radians(rng.uniform(-tilt, tilt))
    down, across = y + slope * x, x - slope * y
    scene = 1 - line_darkness * _ruling(lines, down, across, size, rng)
    if digit is not None:
        ink = written(digit, size, pen) if digit.dtype == np.uint8 else digit
        if grainy:
            ink = ink * rng.uniform(0.4, 1, ink.shape)
        if broken:
            cut = int(len(ink) * rng.uniform(0.25, 0.75))
            ink[cut : cut + size // 14] = 0
        spare = np.subtract(shape, ink.shape)
        wander = 0.03 if lines == "box" else wander
        top, left = (spare * (0.5 + rng.uniform(-wander, wander, 2))).astype(int)
        scene[top : top + ink.shape[0], left : left + ink.shape[1]] *= 1 - darkness * ink
    dirt = Image.new("L", (width, height))
    for spot in rng.uniform(0, 1, (specks, 2)) * (width, height):
        ImageDraw.Draw(dirt).circle(tuple(spot), rng.uniform(0.5, 2.5), 200)
    scene *= 1 - np.asarray(dirt) / 255
    if table:
        off = across > 0.38 * width
        if table == "around":
            off = (abs(across) > 0.4 * width) | (abs(down) > 0.42 * height)
        wood = ndimage.uniform_filter(rng.normal(0, 0.15, shape), (2, 20))
        scene = np.where(off, rng.uniform(0.1, 0.5) + wood, scene)
    if negative:
        scene = 1.15 - scene
    if shadow:
        scene *= _lighting(shadow, y / height, x / width, rng)
    grey = (rng.uniform(170, 240) * scene).clip(0, 255).astype(np.uint8)
    grey = np.asarray(Image.fromarray(grey).filter(ImageFilter.BoxBlur(0.3)))
    return (grey + rng.normal(0, noise, shape)).clip(0, 255).astype(np.uint8)


def page_of(rows, rng, size=44, pen=3, gap=0.3, slant=0, broken=False, shape=None, **scene):
    ink = lettering(rows, rng, size, pen, gap, slant, broken)
    shape = shape or tuple(np.array(ink.shape) * 3 // 2 + size)
    return photograph(ink, rng, shape, size, wander=0.1, **scene)


def _ruling(kind, down, across, size, rng):
    def lines(position, spacing):
        return (1.3 - abs((position + rng.uniform(0, spacing)) % spacing - 2)).clip(0, 1)

    spacing = size * rng.uniform(0.45, 1.3)
    if kind == "ruled":
        return lines(down, spacing)
    if kind == "squared":
        return np.maximum(lines(down, spacing * 0.7), lines(across, spacing * 0.7))
    if kind == "box":
        return (1.5 - abs(np.maximum(abs(down), abs(across)) - size * rng.uniform(0.55, 0.9))).clip(
            0, 1
        )
    return np.zeros_like(down)


def _lighting(depth, y, x, rng):
    """A gradient, the edge of a shadow and the soft shadow of a hand."""
    a, b, c, d, e, f = rng.uniform(-1, 1, 6)
    edge = 0.5 + np.tanh((c * x + d * y) / np.hypot(c, d) * rng.uniform(10, 80) + 3 * a) / 2
    hand = np.exp(-((x - e / 2) ** 2 + (y - f / 2) ** 2) * 30)
    return (0.85 + 0.15 * (a * x + b * y)) * (1 - depth * edge) * (1 - depth * hand / 2)


def drawing(digit, size, pen=None, margin=0):
    """Black on white, with nothing else."""
    return (255 - 255 * np.pad(written(digit, size, pen), margin)).astype(np.uint8)


def on_pad(digit, rng):
    """Anywhere on a 280x280 canvas, often against its border."""
    strokes = drawing(digit, int(rng.uniform(90, 280)), rng.uniform(8, 22))
    spare = np.subtract(280, strokes.shape)
    before = (spare * rng.uniform(-0.3, 1.3, 2).clip(0, 1)).astype(int)
    return np.pad(strokes, np.transpose([before, spare - before]), constant_values=255)


SCENES = {
    "plain": {},
    "shadow": {"shadow": 0.5, "pen": 3},
    "pencil": {"darkness": 0.3, "pen": 3, "grainy": True, "shadow": 0.25},
    "marker": {"pen": None, "size": 170, "shadow": 0.3},
    "ruled": {"lines": "ruled", "shadow": 0.2},
    "darkly ruled": {"lines": "ruled", "line_darkness": 0.8},
    "pencil on ruled": {"lines": "ruled", "darkness": 0.4, "grainy": True},
    "squared": {"lines": "squared", "shadow": 0.2},
    "darkly squared": {"lines": "squared", "line_darkness": 0.7},
    "boxed": {"lines": "box", "line_darkness": 0.85},
    "table edge": {"table": "beside", "shadow": 0.2},
    "dark surround": {"table": "around", "darkness": 0.5},
    "ruled on a table": {"table": "around", "lines": "ruled", "line_darkness": 0.45, "size": 70},
    "specks": {"specks": 25},
    "broken strokes": {"broken": True},
    "chalk": {"negative": True, "grainy": True, "pen": 7, "shadow": 0.2},
    "noisy": {"noise": 14, "darkness": 0.5},
    "small in a big frame": {"shape": (450, 600), "size": 30, "pen": 2, "shadow": 0.3},
    "dim and coarse": {"shape": (40, 40), "size": 22, "pen": 2.5, "darkness": 0.25, "shadow": 0.1},
    "big close-up": {"shape": (400, 300), "size": 280, "pen": 18, "shadow": 0.4},
    "faint and broad": {"pen": None, "darkness": 0.25, "shadow": 0.15},
    "wide": {"shape": (70, 700), "size": 50, "pen": 3},
    "tall": {"shape": (700, 70), "size": 50, "pen": 3},
}
DRAWINGS = {
    "tight crop": lambda digit, rng: drawing(digit, 90),
    "tight crop, thin pen": lambda digit, rng: drawing(digit, 150, 4),
    "tight crop, light on dark": lambda digit, rng: ~drawing(digit, 60, 6),
    "narrow margin": lambda digit, rng: drawing(digit, 100, 7, margin=5),
    "tiny": lambda digit, rng: drawing(digit, 12, margin=2),
    "one-pixel pen": lambda digit, rng: drawing(digit, 20, 1, margin=5),
    "pad": on_pad,
}
