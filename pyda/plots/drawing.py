"""Spare matplotlib the work that never shows: a trial drawing, and ticks beyond the axes."""

from typing import Any, Final

import matplotlib
import matplotlib.figure
import numpy as np
from matplotlib.backend_bases import RendererBase
from matplotlib.layout_engine import LayoutEngine
from matplotlib.ticker import MaxNLocator

# Cropping needs the trial drawing, and the other two put an engine in the place of none.
_DRAWN_TWICE: Final = ("savefig.bbox", "figure.autolayout", "figure.constrained_layout.use")


class Figure(matplotlib.figure.Figure):
    """To save a figure that has a layout engine, matplotlib draws it twice. Once is enough."""

    _layout_to_run: LayoutEngine | None = None

    def savefig(self, fname: Any, **options: Any) -> None:
        if options.get("bbox_inches") or any(matplotlib.rcParams[key] for key in _DRAWN_TWICE):
            return super().savefig(fname, **options)
        self._layout_to_run = engine = self.get_layout_engine()
        self.set_layout_engine(None)
        try:
            return super().savefig(fname, **options)
        finally:
            self._layout_to_run = None
            self.set_layout_engine(engine)

    def draw(self, renderer: RendererBase) -> None:
        if self._layout_to_run is not None:
            self._layout_to_run.execute(self)
        super().draw(renderer)


class RoundTicks(MaxNLocator):
    """At most `nbins` steps of 1, 2 or 5, as in R, and only those in view."""

    def __init__(self, nbins: int) -> None:
        super().__init__(nbins, steps=[1, 2, 5, 10])

    def tick_values(self, vmin: float, vmax: float) -> Any:
        ticks, reach = np.asarray(super().tick_values(vmin, vmax)), abs(vmax - vmin) * (0.5 + 1e-9)
        return ticks[np.abs(ticks - vmin - (vmax - vmin) / 2) <= reach]
