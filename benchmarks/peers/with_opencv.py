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
    """The pictures go through `remap` stacked as one; their blank margins keep them apart."""
    out = np.empty_like(images)
    for start in range(0, len(images), _STACKED):
        part = slice(start, start + _STACKED)
        centred = weights[part].copy()
        centred[:, :, 0] += 13.5
        centred[:, 0, 0] += 28 * np.arange(len(centred))
        rows, columns = ((centred[:, axis] @ patterns).reshape(-1, 28) for axis in (0, 1))
        tall = cv2.remap(images[part].reshape(-1, 28), columns, rows, cv2.INTER_LINEAR)
        out[part] = tall.reshape(-1, 28, 28)
    return out


def deskewed(images: Pixels) -> Pixels:
    y, x = np.indices((28, 28), np.float32).reshape(2, -1) - 13.5
    patterns = np.array([np.ones_like(y), y, x])
    sums = images.reshape(-1, 784).astype(np.float32) @ np.array([*patterns, y * y, x * y]).T
    mean_y, mean_x, yy, xy = (sums[:, 1:] / sums[:, :1]).T
    weights = np.zeros((len(images), 2, 3), np.float32)
    weights[:, 0, 0], weights[:, 1, 0], weights[:, 0, 1], weights[:, 1, 2] = mean_y, mean_x, 1, 1
    weights[:, 1, 1] = (xy - mean_x * mean_y) / (yy - mean_y * mean_y)
    return warped(images, weights, patterns)
