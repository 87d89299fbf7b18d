"""One self-contained HTML report. It holds no script and loads nothing."""

from pathlib import Path

import jinja2

from runtime.explain.text import printable
from runtime.model.atomic import write_atomic

from .. import wording
from ..assessment import Assessment
from ..comparison import Comparison
from .charts import Curve, Histogram
from .galleries import galleries_of


def write_report(outcome: Assessment | Comparison, path: Path) -> None:
    """A comparison gives the new model's report, with the old model beside it."""
    assessment = outcome.new if isinstance(outcome, Comparison) else outcome
    comparison = outcome if isinstance(outcome, Comparison) else None
    page = (
        _templates()
        .get_template("page.html")
        .render(
            a=assessment,
            comparison=comparison,
            title="Comparison" if comparison else assessment.title,
            findings=wording.remarks(outcome.findings, outcome.unit),
            unit=outcome.unit,
            histogram=Histogram.of(assessment),
            curve=Curve.of(assessment),
            galleries=galleries_of(assessment, comparison),
        )
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomic(path, page.encode())


def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__, "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["wording"] = wording
    environment.filters |= {
        "printable": printable,
        "number": wording.number,
        "share": wording.share,
        "percent": "{:.1%}".format,
        "moment": "{:%Y-%m-%d %H:%M} UTC".format,
        "css_text": lambda text: "".join(f"\\{ord(each):06x}" for each in text),
    }
    return environment
