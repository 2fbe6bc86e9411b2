"""Finding every digit in a picture. `read`, `predict`, the pad and `convert` all come here."""

import math

from pipeline.base.arrays import Pixels
from pipeline.network.model import Network
from pipeline.photos.marks import Mark
from pipeline.photos.views import at_working_size, views_of
from pipeline.reader.judging import Judge
from pipeline.reader.segmenting import Page, segmented

_MARGIN = 1.15  # by which a later, less likely view must win


def read_page(grey: Pixels, network: Network) -> Page | None:
    """Of several views of the ink, the one in which the network can read the most."""
    grey, best = at_working_size(grey), None
    for marks in views_of(grey):
        page = segmented(marks, grey.shape, Judge(network))
        if page and (not best or _evidence(page) > _MARGIN * _evidence(best)):
            best = page
            if _is_all_read(page):
                break
    return best


def _evidence(page: Page) -> float:
    """The digits' ink, as far as they are clear. A 1 counts less: any line looks like one."""
    return math.fsum(
        digit.clarity * digit.clarity * _ink(digit.mark) * (0.5 if digit.value == 1 else 1)
        for digit in page.digits
    )


def _is_all_read(page: Page) -> bool:
    read = math.fsum(digit.clarity * _ink(digit.mark) for digit in page.digits)
    return read > 0.9 * math.fsum(map(_ink, page.marks)) and any(d.value != 1 for d in page.digits)


def _ink(mark: Mark) -> float:
    """By length, because a stroke's width differs from view to view."""
    return mark.length * mark.darkness
