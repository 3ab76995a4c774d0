"""The look that all reports share: one HTML file, with its charts inside as SVG."""

import io
import warnings
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, ParamSpec

import jinja2
import matplotlib
from markupsafe import Markup
from matplotlib.figure import Figure

from worker.release import VERSION

Arguments = ParamSpec("Arguments")

WIDTH = 9.6  # inches
INK, MUTED, FAINT = "#1c2430", "#667085", "#e4e7ec"
PALETTE = (
    *("#2a6fdb", "#e8762c", "#12a07a", "#c2418f", "#7a5bd6", "#b08a00"),
    *("#d43d3d", "#1b9fc4", "#6b9620", "#96603a", "#173a7a", "#e07aa0"),
)

_STYLE: Any = {
    "svg.fonttype": "none",  # text stays text, in the browser's fonts
    "svg.hashsalt": "estream",  # the same ids in every run
    "text.parse_math": False,  # users' names may hold dollar signs
    "font.size": 10,
    "text.color": INK,
    "axes.labelcolor": MUTED,
    "axes.edgecolor": FAINT,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": FAINT,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
}


def chart(draw: Callable[Arguments, Figure]) -> Callable[Arguments, Markup]:
    """Makes a function that draws a figure return it as SVG, in the shared style."""

    @wraps(draw)
    def to_svg(*arguments: Arguments.args, **options: Arguments.kwargs) -> Markup:
        text = io.StringIO()
        with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser may have it
            no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
            draw(*arguments, **options).savefig(text, format="svg", metadata=no_metadata)
        return Markup(text.getvalue()[text.getvalue().index("<svg") :])  # matplotlib escapes text

    return to_svg


def short(name: str, most: int = 28) -> str:
    """A user's name, to fit beside an axis."""
    name = "".join(letter if letter.isprintable() else " " for letter in name)
    return name if len(name) <= most else f"{name[: most // 2]}…{name[1 - most // 2 :]}"


def number(value: float | None, digits: int = 1) -> str:
    return "" if value is None else f"{value:,.{digits}f}"


def write_page(path: Path, template: str, **values: Any) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("worker.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters["number"] = number
    page = environment.get_template(template).render(version=VERSION, **values)
    path.write_text(page, "utf-8", "backslashreplace")
