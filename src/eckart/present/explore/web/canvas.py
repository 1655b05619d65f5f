"""A Bokeh plot that draws any scene, and reports what the mouse does on it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from bokeh import events, models
from bokeh.plotting import figure

from eckart.arrays import Array
from eckart.present.explore.plots.scene import Scene, Window
from eckart.present.plots.style import PALETTE

# The colours of text and of axes, to go with page.css.
LIGHT, DARK = ("#1f2933", "#9aa5b1"), ("#e4e9ee", "#66717e")
FONT = '"Segoe UI", Roboto, "Liberation Sans", Arial, "PingFang SC", "Microsoft YaHei", sans-serif'
# The pixels of a plot that the browser has not measured yet.
USUAL_SIZE = (400.0, 300.0)
SIDES = ("inner_width", "inner_height")


class Canvas:
    """`pick` gets a scene, some points, and whether to add them. `hover` gets a point or None."""

    def __init__(
        self,
        pick: Callable[[Scene, Array, bool], None],
        hover: Callable[[Scene, int | None], None],
        *,
        has_tools: bool = True,
    ) -> None:
        self.scene: Scene | None = None
        self._pick, self._hover, self._theme, self._is_adding = pick, hover, LIGHT, False
        self._size, self._is_zoomed = np.array(USUAL_SIZE), False
        self.plot: Any = figure(
            x_range=models.Range1d(),
            y_range=models.Range1d(),
            tools="",
            toolbar_location="right" if has_tools else None,
            sizing_mode="stretch_both",
            background_fill_color=None,
            border_fill_color=None,
            outline_line_color=None,
            min_border_left=56,
        )
        self._add_layers()
        self._add_tools()
        plot = self.plot
        plot.grid.visible, plot.toolbar.logo, plot.axis.minor_tick_line_color = False, None, None
        for axis in plot.axis:
            axis.update(axis_label_text_font_style="normal", axis_label_text_font_size="12px")
            axis.update(axis_label_text_font=FONT, major_label_text_font=FONT, major_tick_in=0)
        plot.on_event(events.Tap, self._tapped)
        plot.on_event(events.PanStart, self._pressed)
        plot.on_event(events.SelectionGeometry, self._enclosed)
        plot.on_event(events.MouseMove, self._moved)
        plot.on_event(events.RangesUpdate, self._zoomed)
        plot.on_event(events.Reset, lambda event: self._go_home())
        for side in SIDES:
            plot.on_change(side, self._resized)

    def show(self, scene: Scene | None, is_dark: bool) -> None:
        """A zoom is kept for as long as the points stay where they are."""
        before, self.scene, self._theme = self.scene, scene, DARK if is_dark else LIGHT
        if scene is None:
            return
        ink, faint = self._theme
        for axis in self.plot.axis:
            axis.update(axis_line_color=faint, major_tick_line_color=faint)
            axis.update(axis_label_text_color=ink, major_label_text_color=ink)
        self._names.glyph.update(text_color=ink)
        axes = (self.plot.xaxis[0], self.plot.yaxis[0])
        for side, (axis, title, ticks) in enumerate(
            zip(axes, scene.titles, scene.ticks, strict=True)
        ):
            if before is None or before.titles[side] != title:
                # Bokeh would read a bare string between dollar signs as TeX.
                axis.axis_label = models.PlainText(text=title)
            if ticks != (before and before.ticks[side]):
                axis.ticker = (
                    models.FixedTicker(ticks=list(ticks)) if ticks else models.BasicTicker()
                )
                axis.major_label_overrides = ticks or {}
        self._lines.data_source.data = {
            "xs": [line.points[:, 0] for line in scene.lines],
            "ys": [line.points[:, 1] for line in scene.lines],
            "colour": [self._visible(line.colour) for line in scene.lines],
            "width": [line.width for line in scene.lines],
            "alpha": [1 if line.width > 1 else 0.6 for line in scene.lines],
            "dash": ["dashed" if line.is_dashed else "solid" for line in scene.lines],
        }
        tops = scene.points[: len(scene.bars)]
        self._bars.data_source.data = {"x": tops[:, 0], "top": tops[:, 1], "colour": [*scene.bars]}
        if before is not None and np.array_equal(before.limits, scene.limits):
            self._draw_points()
        else:
            self._go_home()

    def _add_layers(self) -> None:
        def source(*columns: str) -> Any:
            return models.ColumnDataSource({name: [] for name in columns})

        plot = self.plot
        self._bars = plot.vbar("x", 0.8, "top", color="colour", source=source("x", "top", "colour"))
        self._lines = plot.multi_line(
            "xs",
            "ys",
            line_color="colour",
            line_width="width",
            line_alpha="alpha",
            line_dash="dash",
            source=source("xs", "ys", "colour", "width", "alpha", "dash"),
        )
        self._points = plot.scatter(
            "x",
            "y",
            size="size",
            marker="marker",
            fill_color="fill",
            line_color="edge",
            source=source("x", "y", "size", "marker", "fill", "edge"),
            name="points",
        )
        self._names = plot.text(
            "x",
            "y",
            "text",
            x_offset="across",
            y_offset="down",
            text_align="center",
            text_baseline="middle",
            text_font={"value": FONT},
            text_font_size="11px",
            source=source("x", "y", "text", "across", "down"),
            name="names",
        )

    def _add_tools(self) -> None:
        # Only some rows may be drawn, so the tools select nothing: they report their outline.
        nothing = [self.plot.scatter([], [])]
        box = models.BoxSelectTool(renderers=nothing)
        lasso = models.LassoSelectTool(renderers=nothing, continuous=False)
        self.plot.add_tools(box, lasso, models.BoxZoomTool(), models.PanTool(), models.ResetTool())
        self.plot.toolbar.active_drag = box

    def _resized(self, attr: str, old: Any, pixels: int) -> None:
        if pixels <= 0:
            return
        side = SIDES.index(attr)
        # A wider tick label is no reason to send a crowd of points again.
        is_slight = abs(pixels - self._size[side]) < 0.05 * pixels
        self._size[side] = pixels
        if self.scene is None or (is_slight and not self.scene.is_square):
            return
        if self._is_zoomed:
            self._draw_points()
        else:
            self._go_home()

    @property
    def _window(self) -> Window:
        x, y = self.plot.x_range, self.plot.y_range
        return Window(np.array([x.start, y.start]), np.array([x.end, y.end]), self._size)

    def _go_home(self) -> None:
        self._is_zoomed = False
        if self.scene is not None:
            home = self.scene.home(self._size)
            ranges = (self.plot.x_range, self.plot.y_range)
            for span, start, end in zip(
                ranges, home.start.tolist(), home.end.tolist(), strict=True
            ):
                span.update(start=start, end=end, reset_start=start, reset_end=end)
            self._draw_points()

    def _zoomed(self, event: Any) -> None:
        if self.scene is not None:
            self._is_zoomed = True
            corners = np.array([[event.x0, event.y0], [event.x1, event.y1]])
            self._draw_points(Window(corners[0], corners[1], self._size))

    def _draw_points(self, window: Window | None = None) -> None:
        scene, window = self.scene, window or self._window
        assert scene is not None
        rows = scene.drawn(window)

        def of_rows(codes: Array | None) -> Array:
            return np.zeros(len(rows), int) if codes is None else codes[rows].astype(int)

        colours = _packed(list(map(self._visible, scene.colours)))[of_rows(scene.colour_codes)]
        is_selected, is_hollow = np.isin(rows, scene.selected), of_rows(scene.hollow) > 0
        usual = 65 if len(scene.selected) else 215 if scene.size > 5 else 140
        opacity = np.where(is_selected, 255, usual).astype(np.uint32)
        # Outlines would blacken a large selection.
        is_ringed = is_selected & (len(scene.selected) <= 300)
        edges = np.where(is_hollow, colours | opacity, 0)
        self._points.data_source.data = {
            "x": scene.points[rows, 0],
            "y": scene.points[rows, 1],
            "size": np.where(is_ringed, max(scene.size, 4) + 2, scene.size).astype(np.float32),
            "marker": np.array(scene.markers)[of_rows(scene.marker_codes)].tolist(),
            "fill": np.where(is_hollow, 0, colours | opacity).astype(np.uint32),
            "edge": np.where(is_ringed, _packed(self._theme[:1]) | 255, edges).astype(np.uint32),
        }
        names = scene.placed_names(window)
        self._names.data_source.data = {
            "x": [name.x for name in names],
            "y": [name.y for name in names],
            "text": [name.text for name in names],
            "across": [name.across for name in names],
            "down": [-name.up for name in names],
        }

    def _visible(self, colour: str) -> str:
        """The palette's black is the colour of text, which shows on a dark page too."""
        return self._theme[0] if colour == PALETTE[-1] else colour

    def _under(self, event: Any) -> int | None:
        if self.scene is None or event.x is None or event.y is None:
            return None
        return self.scene.nearest([event.x, event.y], self._window)

    def _moved(self, event: Any) -> None:
        if self.scene is not None:
            self._hover(self.scene, self._under(event))

    def _pressed(self, event: Any) -> None:
        self._is_adding = bool((event.modifiers or {}).get("shift"))

    def _tapped(self, event: Any) -> None:
        self._pressed(event)
        if self.scene is not None:
            at = self._under(event)
            self._pick(self.scene, np.array([] if at is None else [at], int), self._is_adding)

    def _enclosed(self, event: Any) -> None:
        shape = event.geometry
        if self.scene is None or not event.final:
            return
        if shape["type"] == "rect":
            x, y = [shape["x0"], shape["x1"]], [shape["y0"], shape["y1"]]
            corners = np.column_stack([np.repeat(x, 2), [*y, *reversed(y)]])
        else:
            corners = np.column_stack([shape["x"], shape["y"]])
        self._pick(self.scene, self.scene.inside(corners), self._is_adding)


def _packed(colours: Any) -> Array:
    """Colours such as "#0072b2" as Bokeh's 32-bit RGBA, with an opacity of 0."""
    return np.array([int(colour[1:], 16) << 8 for colour in colours], np.uint32)
