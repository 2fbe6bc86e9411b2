"""OpenCV is several times faster on many small pictures at once than on each in turn."""

import cv2
import numpy as np

from pipeline.base.arrays import Floats, Pixels

_CHANNELS = 128  # the most that OpenCV takes
_STACKED = 256


def with_rotations(images: Pixels, angles: list[float]) -> Pixels:
    """The pictures go through `warpAffine` as the channels of one."""
    out = np.empty((len(images), 1 + len(angles), 28, 28), np.uint8)
    out[:, 0] = images
    turns = [cv2.getRotationMatrix2D((13.5, 13.5), angle, 1) for angle in angles]
    for start in range(0, len(images), _CHANNELS):
        channels = cv2.transpose(images[start : start + _CHANNELS].reshape(-1, 784))
        for n, turn in enumerate(turns, 1):
            turned = cv2.warpAffine(channels.reshape(28, 28, -1), turn, (28, 28)).reshape(784, -1)
            out[start : start + _CHANNELS, n] = cv2.transpose(turned).reshape(-1, 28, 28)
    return out.reshape(-1, 28, 28)


def warped(images: Pixels, weights: Floats, patterns: Floats) -> Pixels:
    """The pictures go through `remap` stacked as one."""
    out = np.empty_like(images)
    for start in range(0, len(images), _STACKED):
        part = slice(start, start + _STACKED)
        centred = weights[part].copy()
        centred[:, :, 0] += 13.5
        rows, columns = (centred[:, axis] @ patterns for axis in (0, 1))
        tops = 28 * np.arange(len(rows), dtype=np.float32)[:, np.newaxis]
        rows, columns = (rows.clip(0, 27) + tops).reshape(-1, 28), columns.reshape(-1, 28)
        tall = cv2.remap(images[part].reshape(-1, 28), columns, rows, cv2.INTER_LINEAR)
        out[part] = tall.reshape(-1, 28, 28)
    return out


def normalised(images: Pixels) -> Pixels:
    """Centred, deskewed and rescaled."""
    y, x = np.indices((28, 28), np.float32).reshape(2, -1) - 13.5
    patterns = np.array([np.ones_like(y), y, x])
    sums = images.reshape(-1, 784).astype(np.float32) @ np.array([*patterns, y * y, x * y, x * x]).T
    mean_y, mean_x, yy, xy, xx = (sums[:, 1:] / sums[:, :1]).T
    yy, xy, xx = yy - mean_y * mean_y, xy - mean_x * mean_y, xx - mean_x * mean_x
    spreads = np.sqrt(np.maximum([yy, xx - xy * xy / yy], 0.25))
    step_y, step_x = np.sqrt(spreads * spreads.max(axis=0)) / 6
    weights = np.array([[mean_y, step_y, 0 * yy], [mean_x, step_y * xy / yy, step_x]], np.float32)
    return warped(images, weights.transpose(2, 0, 1), patterns)
