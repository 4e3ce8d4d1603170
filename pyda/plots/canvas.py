"""A figure from start to finish: its panels, its legend, its notes and how it is shown."""

import io
import math
import textwrap
from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from functools import partial
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from pyda.errors import PydaError
from pyda.plots import drawing
from pyda.plots.text import add_fonts, literal

INK, GREY, FAINT = "#222222", "#666666", "#cccccc"
ONE_PANEL = (5.4, 4.2)
_MOST_KEYS = 40
_offscreen = ContextVar("offscreen", default=False)


def picture(draw: Callable[[], Figure], format: str = "png", dpi: int = 100) -> bytes:
    """The file of the figure that `draw` makes. pyplot never sees it, so no window opens."""
    if not callable(draw):
        raise PydaError("picture() needs a function that draws, such as lambda: pyda.plot(fit).")
    token, file = _offscreen.set(True), io.BytesIO()
    try:
        draw().savefig(file, format=format, dpi=dpi)
    finally:
        _offscreen.reset(token)
    return file.getvalue()


def _shown_in_notebook(figure: Figure, **formats: Any) -> None:
    """Jupyter shows a cell's value, and then every open figure. Closing it leaves one picture."""
    if "inline" in matplotlib.get_backend():
        from matplotlib import pyplot

        pyplot.close(figure)


class Canvas:
    """A new figure of `size` inches, or the user's `ax`.

    A plot adds to the legend's `keys` for classes and `signs` for all else, and to the `notes`.
    """

    def __init__(self, size: tuple[float, float] = ONE_PANEL, ax: Axes | None = None) -> None:
        if ax is not None and not isinstance(ax, Axes):
            raise PydaError(f"'ax' must be one matplotlib Axes, not {type(ax).__name__}.")
        self.given = ax
        self.panels: list[Any] = []
        self.keys: dict[str, Artist] = {}
        self.signs: dict[str, Artist] = {}
        self.notes: list[str] = []
        # pyplot gets the figure only when it is finished, so that an error leaves none open.
        self.figure: Any = (
            drawing.Figure(size, layout="constrained") if ax is None else ax.figure.figure
        )

    def panel(self, projection: str | None = None) -> Any:
        """The only panel."""
        if self.given is None:
            return self._adopt(self.figure.add_subplot(projection=projection), 8)
        if (self.given.name == "3d") != (projection == "3d"):
            raise PydaError(f"'ax' must be made with projection={projection!r} for this plot.")
        self.panels.append(self.given)
        return self.given

    def grid(self, rows: int, columns: int, places: Iterable[int]) -> list[Any]:
        """Panels at `places`, which count row by row."""
        if rows * columns == 1:
            return [self.panel()]
        if self.given is not None:
            raise PydaError("this plot has several panels, so it cannot go into one 'ax'.")
        cells = self.figure.add_gridspec(rows, columns, hspace=0.06, wspace=0.04)
        for at in places:
            self._adopt(self.figure.add_subplot(cells[at]), 5).tick_params(labelsize="small")
        return list(self.panels)

    def _adopt(self, ax: Any, most_steps: int) -> Any:
        ax.spines[["top", "right"]].set_visible(False)
        # They reach no further than the numbers beside them, and are slow to measure.
        ax.spines[:].set_in_layout(False)
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_locator(drawing.RoundTicks(most_steps))
            axis.get_offset_text().set_fontsize("small")
        self.panels.append(ax)
        return ax

    def finish(self, title: str | None = None, has_free_corner: bool = False) -> Figure:
        """Add the title, the legend and the notes, and hand the figure to pyplot."""
        figure, first = self.figure, self.panels[0]
        if title and len(self.panels) > 1:
            figure.suptitle(title, fontsize="medium")
        elif title:
            set_title(first, title)
        self._add_legend(has_free_corner)
        self._add_notes()
        texts = list(figure.texts)
        for ax in self.panels:
            if ax.name != "3d":
                _fit_numbers(ax.xaxis)
                # A factor such as "1e9" goes above the numbers, and leaves the top to the title.
                ax.yaxis.get_offset_text().set(x=-0.03, ha="right", va="bottom")
            texts += [ax.title, *ax.texts]
            for axis in (ax.xaxis, ax.yaxis, *([ax.zaxis] if ax.name == "3d" else [])):
                texts.append(axis.label)
        for text in texts:
            add_fonts(text)
        figure._repr_mimebundle_ = partial(_shown_in_notebook, figure)
        if self.given is None and not _offscreen.get():
            from matplotlib import pyplot

            return pyplot.figure(FigureClass=lambda **defaults: figure)  # type: ignore[arg-type]
        return figure

    def _inches(self) -> tuple[float, float]:
        """The size of what is ours to draw on."""
        box = self.figure.bbox if self.given is None else self.given.bbox
        return box.width / self.figure.dpi, box.height / self.figure.dpi

    def _make_room(self, right: float, below: float) -> None:
        """Our own figure grows. The user's panel gives way, unless their layout sees to that."""
        width, height = self._inches()
        if self.given is None:
            self.figure.set_size_inches(width + right, height + below)
        elif self.figure.get_layout_engine() is None:
            kept = max(0.5, 1 - right / width), max(0.5, 1 - below / height)
            box = self.given.get_position()
            self.given.set_position(box.shrunk(*kept).anchored("NW", box))
            self.given.set_in_layout(True)

    def _add_legend(self, has_free_corner: bool) -> None:
        """In the top right corner if that is free and large enough, else in room of its own."""
        keys = list(self.keys.items())
        if len(keys) > _MOST_KEYS:
            keys[_MOST_KEYS:] = [(f"and {len(keys) - _MOST_KEYS:,} more", Line2D([], [], ls=""))]
        if not (keys := [*keys, *self.signs.items()]):
            return
        height, inches = self._inches()[1], sum(0.2 + 0.13 * key.count("\n") for key, _ in keys)
        options: dict[str, Any] = {
            "handles": [handle for _, handle in keys],
            # matplotlib 3.9 drops a label that starts with an underscore.
            "labels": ["label"] * len(keys),
            "ncols": math.ceil(inches / height),
            "frameon": False,
            "fontsize": "small",
            "handletextpad": 0.5,
        }
        if is_inside := has_free_corner and inches < 0.3 * height:
            legend = self.figure.legend(loc="upper right", **options)
        elif self.given is None:
            legend = self.figure.legend(loc="outside right center", **options)
        else:
            legend = self.given.legend(loc="center left", bbox_to_anchor=(1, 0.5), **options)
        for text, (label, _) in zip(legend.get_texts(), keys, strict=True):
            text.set_text(label)
            add_fonts(text)
        if not is_inside:
            self._make_room(legend.get_window_extent().width / self.figure.dpi, 0)

    def _add_notes(self) -> None:
        """Under the panels."""
        if not self.notes:
            return
        per_line = max(20, int(15.5 * self._inches()[0]))
        lines = textwrap.wrap(" ".join(dict.fromkeys(self.notes)), per_line)
        text = literal("\n".join(lines))
        style: dict[str, Any] = {"fontsize": 8, "color": GREY}
        if self.given is None:
            self.figure.supxlabel(text, x=0.01, ha="left", **style)
        else:
            style |= {"xycoords": self.given.xaxis.label, "textcoords": "offset points"}
            self.given.annotate(text, (0.5, 0), (0, -4), ha="center", va="top", **style)
        self._make_room(0, 0.15 * len(lines))


def _fit_numbers(axis: Any) -> None:
    """Long numbers get fewer ticks, and the label moves below a factor such as "1e9"."""
    locator, formatter = axis.get_major_locator(), axis.get_major_formatter()
    if not isinstance(locator, MaxNLocator):
        return
    inches, span = axis.axes.bbox.width / axis.figure.dpi, np.ptp(axis.get_view_interval())
    for fewer in (4, 3, 2, 1):
        longest = max(map(len, formatter.format_ticks(ticks := locator())))
        if len(ticks) < 2 or inches * (ticks[1] - ticks[0]) / span > 0.085 * (longest + 1):
            break
        locator.set_params(nbins=fewer)
    if formatter.get_offset():
        axis.labelpad += 11


def set_title(ax: Axes, title: str, pad: float | None = None) -> None:
    # A given height spares matplotlib a slow search for a free one.
    ax.set_title(title, fontsize="medium", y=1, pad=pad)


def set_names(axis: Any, places: Any, labels: Sequence[str], **style: Any) -> None:
    """Put users' names on an axis, in place of numbers."""
    axis.set_tick_params(length=0)
    axis.set_ticks(places, labels, **style)
    for tick in axis.get_major_ticks():
        add_fonts(tick.label1)


def wrapped(count: int, most_columns: int = 4) -> tuple[int, int]:
    """The rows and columns of the fullest grid for `count` panels."""
    rows = math.ceil(count / most_columns)
    return rows, math.ceil(count / rows)
