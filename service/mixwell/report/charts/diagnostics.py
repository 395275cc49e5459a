"""Whether the model, its chains and its search can be trusted."""

import polars as pl

from mixwell.report import vega
from mixwell.report.content import Figure
from mixwell.report.fit_results import FitResults

_HEIGHT = 190
_MOST_ROWS, _BINS, _MOST_TRIALS = 300, 40, 600
_DOTS = {"color": vega.BLUE, "opacity": 0.55, "size": 26}
_LIMIT = {"color": vega.RED, "strokeDash": vega.DASHED}


def residuals(fit: FitResults, fitted: pl.DataFrame) -> Figure:
    rows = fitted.drop_nulls("actual").select("mean", error=pl.col("actual") - pl.col("mean"))
    caption = "Errors should scatter around zero at every level, with no curve or slope."
    if rows.height > _MOST_ROWS:
        bins = pl.int_range(pl.len()) * _BINS // pl.len()
        caption += f" Each point is the mean of about {round(rows.height / _BINS):,} similar rows."
        rows = rows.sort("mean").group_by(bin=bins, maintain_order=True).mean().drop("bin")
    x = vega.amount("mean", f"Fitted {fit.target}", zero=False, grid=False)
    layers = [
        vega.layer("point", _DOTS, x=x, y=vega.amount("error", "Actual less fitted")),
        vega.rule("y", 0),
    ]
    spec = vega.chart(rows, layers, _HEIGHT, vega.HALF_WIDTH)
    return Figure("residuals", "Errors by level", caption, spec, is_half=True)


def convergence(fit: FitResults) -> Figure | None:
    rows = [
        {"ess": min(row.ess_bulk, row.ess_tail), "r_hat": row.r_hat}
        for row in fit.summary.parameters
        if row.r_hat and row.ess_bulk and row.ess_tail
    ]
    if not rows:
        return None
    x = vega.amount("ess", "Effective sample size", grid=False)
    y = vega.amount("r_hat", "R-hat", zero=False)
    y["scale"] |= {"padding": 10}
    layers = [
        vega.layer("point", _DOTS, x=x, y=y),
        vega.rule("x", 400, **_LIMIT),
        vega.rule("y", 1.01, **_LIMIT),
    ]
    caption = (
        "A point for each parameter. Sampling went well where all are below and to the right of "
        "the dashed lines."
    )
    spec = vega.chart(rows, layers, _HEIGHT, vega.HALF_WIDTH)
    return Figure("convergence", "Convergence of the chains", caption, spec, is_half=True)


def _thinned(trials: pl.DataFrame, kept: pl.Expr) -> pl.DataFrame:
    step = trials.height // _MOST_TRIALS + 1
    return trials.filter(kept | pl.col("recommended") | (pl.int_range(pl.len()) % step == 0))


def search(trials: pl.DataFrame | None) -> Figure | None:
    if trials is None or (complete := trials.drop_nulls("rmse")).height < 2:
        return None
    rows = complete.select("trial", "rmse", "recommended", best=pl.col("rmse").cum_min())
    rows = _thinned(rows, pl.col("rmse") == pl.col("best"))
    x = vega.amount("trial", "Trial", grid=False)
    y = vega.amount("rmse", "Cross-validated RMSE", zero=False)
    layers = [
        vega.layer("point", _DOTS | {"color": vega.FAINT, "size": 18}, x=x, y=y),
        vega.layer("line", {"color": vega.BLUE, "interpolate": "step-after"}, x="trial", y="best"),
    ]
    caption = "The line is the best trial so far. Once it flattens, more trials gain little."
    if pruned := trials.height - complete.height:
        caption += f" Another {pruned:,} were stopped early."
    spec = vega.chart(rows, layers, _HEIGHT, vega.HALF_WIDTH)
    return Figure("search", "The search", caption, spec, is_half=True)


def pareto(trials: pl.DataFrame | None) -> Figure | None:
    if trials is None or (complete := trials.drop_nulls(["rmse", "rssd"])).height < 2:
        return None
    kind = (
        pl.when("recommended")
        .then(pl.lit("Recommended"))
        .when("pareto")
        .then(pl.lit("Pareto front"))
        .otherwise(pl.lit("Other trials"))
    )
    rows = _thinned(complete, pl.col("pareto"))
    rows = rows.sort("recommended", "pareto").select("trial", "rmse", "rssd", "pareto", kind=kind)
    kinds = ["Recommended", "Pareto front", "Other trials"]

    def styled(*styles: object) -> dict[str, object]:
        return vega.keyed("kind", dict(zip(kinds, styles, strict=True)))

    x = vega.amount("rmse", "Cross-validated RMSE", zero=False, tickCount=7)
    y = vega.amount("rssd", "RSSD (SHAP shares from spend shares)", zero=False)
    front = {"color": vega.RED, "strokeWidth": 1, "interpolate": "step-after"}
    label = {"align": "right", "dx": -10, "dy": 8, "color": vega.INK, "fontSize": 11}
    layers = [
        vega.layer("line", front, "datum.pareto", x=x, y=y),
        vega.layer(
            "point",
            x="rmse",
            y="rssd",
            color=styled(vega.BLUE, vega.RED, vega.FAINT),
            shape=styled("diamond", "square", "circle"),
            size=styled(190, 40, 20),
        ),
        vega.layer("text", label, "datum.kind == 'Recommended'", x="rmse", y="rssd", text="trial"),
    ]
    caption = (
        "No trial beats one on the front in both error and RSSD. A low RSSD only says that every "
        "channel earns about the same, which may be false. Any trial can be refitted by its number."
    )
    return Figure("pareto", "Pareto front", caption, vega.chart(rows, layers, 260))
