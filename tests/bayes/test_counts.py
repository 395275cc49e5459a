import arviz_stats
import numpy as np
import polars as pl
import pytest
import xarray as xr

from mixwell.schemas.simulations import SiteSimulation
from mixwell_workers.simulation.generate import simulate

QUICK = {"chains": 2, "draws": 300}


def sites(**settings):
    return simulate(SiteSimulation(**{"sites": 20, "max_periods": 80, "seed": 1} | settings))


@pytest.fixture(scope="module")
def article(api, fit):
    simulation = api.simulate()
    return fit(simulation["dataset_id"], simulation["columns"])


def test_the_articles_simulation_gives_back_its_true_curves(article):
    lags = np.arange(13)
    true = [0.4 * 0.5 ** ((lags - 1) ** 2), 0.2 * 0.8 ** ((lags - 3) ** 2)]
    for curve, truth in zip(article.result("curves")["carryover"], true, strict=True):
        assert curve["truth"] == pytest.approx(truth)
        # The peak's standard error is 0.03.
        assert curve["mean"] == pytest.approx(truth, abs=0.06)
        assert curve["total"]["lower"] < truth.sum() < curve["total"]["upper"]
    assert article.summary["health"]["verdict"] == "pass"
    assert min(row["ess_bulk"] for row in article.parameters.values()) > 1000


def test_a_simulated_dataset_shows_its_truth_beside_each_estimate(article):
    assert article.parameter("control", "us")["truth"] == -0.33
    for row in article.parameters.values():
        assert row["truth"] is None or abs(row["mean"] - row["truth"]) < 3.5 * row["sd"]
    for channel in article.channels.values():
        assert channel["roi"]["mean"] == pytest.approx(channel["truth"]["roi"], rel=0.2)


def test_the_resolved_request_shows_every_choice(article):
    model, columns = (article.summary["request"][part] for part in ("model", "columns"))
    assert (model["likelihood"], model["max_lag"], model["history"]) == (
        "negative_binomial",
        13,
        "zero",
    )
    assert {(c["kernel"], c["saturation"]) for c in columns["channels"]} == {("delayed", "none")}


def test_the_decomposition_adds_up_to_the_fitted_values_and_the_contributions(article):
    parts, fitted = article.table("contributions"), article.table("fitted")
    by_row = parts.group_by("group", "time").agg(pl.col("part").sum()).sort("group", "time")
    assert by_row["part"].to_numpy() == pytest.approx(fitted["mean"].to_numpy())
    for table in (parts, article.table("group_contributions")):
        own = table.filter(channel="cra")["contribution"].sum()
        assert own == pytest.approx(article.channels["cra"]["contribution"]["mean"])
    assert article.summary["metrics"]["coverage"] > 0.9
    assert article.table("group_effects").height == 100


def test_arviz_reads_the_draws_and_finds_the_same_diagnostics(api, article):
    tree = xr.load_datatree(api.get(f"/v1/jobs/{article.id}/draws").content)
    assert tree.posterior["group_intercept"].shape == (4, 1000, 100)
    assert not tree.sample_stats["diverging"].any()
    ess = arviz_stats.ess(tree, var_names=["delay"])["delay"].sel(delay_term="msl")
    assert float(ess) == pytest.approx(article.parameter("delay", "msl")["ess_bulk"])


def test_epilepsy_gives_the_published_values(fit, reference_data):
    def z(name):
        return (pl.col(name) - pl.col(name).mean()) / pl.col(name).std()

    treated = (pl.col("trt") == "progabide").cast(pl.Int64)
    table = pl.read_csv(reference_data / "epilepsy.csv").with_columns(
        z_age=z("age"), z_base=z("base"), both=z("base") * treated
    )
    controls = ["z_age", "z_base", "trt", "both"]
    columns = {"target": "y", "time": "period", "group": "subject", "controls": controls}
    result = fit(table, columns, likelihood="poisson")
    published = {
        ("intercept", None): (1.77, 0.11),
        ("control", "z_age"): (0.09, 0.08),
        ("control", "z_base"): (0.70, 0.12),
        ("control", "trt=progabide"): (-0.26, 0.16),
        ("control", "both"): (0.05, 0.17),
        ("group_sd", None): (0.58, 0.07),
    }
    for key, values in published.items():
        row = result.parameters[key]
        assert (row["mean"], row["sd"]) == pytest.approx(values, abs=0.05)
    assert result.checks["dispersion"]["verdict"] == "review"
    assert result.result("shares")["channels"] == []


def test_a_thousand_physicians_with_no_time_column_converge(fit, reference_data):
    columns = {"target": "scripts", "group": "id", "channels": ["detailing"]}
    result = fit(reference_data / "detailing.csv", columns)
    assert result.converged()
    assert result.channels["detailing"]["probability_positive"] > 0.95
    assert result.parameter("group_sd")["mean"] == pytest.approx(1.10, abs=0.1)


def test_the_same_seed_gives_the_same_numbers_and_another_does_not(fit):
    made = sites()
    first, again, other = (
        fit(made.table, made.columns, {"seed": seed}, **QUICK) for seed in (5, 5, 6)
    )
    assert (first.parameters, first.channels) == (again.parameters, again.channels)
    assert first.table("fitted").equals(again.table("fitted"))
    assert first.parameters != other.parameters


def test_an_offset_turns_counts_into_rates(fit):
    random = np.random.default_rng(0)
    days, visits = random.integers(1, 30, 400), random.integers(0, 2, 400)
    stock = np.convolve(visits, 0.5 ** np.arange(6))[:400]
    screens = random.poisson(days * np.exp(-1 + 0.3 * stock))
    table = pl.DataFrame({"screens": screens, "days": days, "visits": visits})
    columns = {"target": "screens", "size": "days", "channels": ["visits"]}
    result = fit(table, columns, kernel="geometric", max_lag=6, likelihood="poisson", **QUICK)
    true = {("intercept", None): -1, ("effect", "visits"): 0.3, ("retention", "visits"): 0.5}
    assert result.parameters.keys() == true.keys()
    for key, value in true.items():
        assert abs(result.parameters[key]["mean"] - value) < 3 * result.parameters[key]["sd"] < 0.4


def test_a_channel_with_no_effect_gets_none_unless_the_published_prior_forces_one(fit):
    made = sites(cra_effect=0, msl_effect=0)
    signed = fit(made.table, made.columns, {"interval": 0.99}, **QUICK)
    for channel in signed.channels.values():
        assert channel["contribution"]["lower"] < 0 < channel["contribution"]["upper"]
    assert "echoes its prior" in signed.checks["delay"]["message"]
    shares = signed.result("shares")
    assert shares["channels"][0]["effect_share"] is None and "may be zero" in shares["reason"]
    published = fit(made.table, made.columns, preset="published", **QUICK)
    assert published.channels["msl"]["probability_positive"] == 1


def test_the_published_preset_has_the_articles_priors(fit):
    made = sites(sites=5)
    result = fit(made.table, made.columns, preset="published", prior_only=True)
    assert result.summary["request"]["model"]["likelihood"] == "poisson"
    article = {
        ("intercept", None): (-3, 1),
        ("effect", "cra"): (np.sqrt(2 / np.pi), np.sqrt(1 - 2 / np.pi)),
        ("retention", "cra"): (4 / 6, np.sqrt(8 / 252)),
        ("delay", "msl"): (6, np.sqrt(12)),
    }
    for key, (mean, sd) in article.items():
        row = result.parameters[key]
        assert (row["mean"], row["sd"]) == pytest.approx((mean, sd), abs=0.15 * sd)
    assert result.summary["health"]["verdict"] == "fail"


def test_visits_aimed_at_strong_sites_are_not_read_as_an_effect(fit):
    made = sites(
        sites=300, min_periods=8, max_periods=12, targeting=1.5, cra_effect=0, msl_effect=0
    )
    careful, naive = (
        fit(made.table, made.columns, {"interval": 0.99}, group_means=used, **QUICK).channels["cra"]
        for used in (None, False)
    )
    assert careful["roi"]["lower"] < 0 < naive["roi"]["lower"]


def test_an_effect_that_peaks_at_the_last_lag_asks_for_more_lags(fit):
    made = sites(intercept=1, cra_delay=6)
    check = fit(made.table, made.columns, max_lag=7, **QUICK).checks["delay"]
    assert check["verdict"] == "review"
    assert "`cra` is still strong at the last lag" in check["message"]


def test_autocorrelated_counts_are_allowed_for_unless_the_plain_model_is_asked_for(fit):
    made = sites(intercept=2, noise_autocorrelation=0.85)
    allowed, plain = (
        fit(made.table, made.columns, autocorrelation=used, **QUICK) for used in (None, False)
    )
    assert allowed.parameter("autocorrelation")["mean"] == pytest.approx(0.85, abs=0.07)
    assert allowed.parameter("drift_sd")["mean"] == pytest.approx(0.4, abs=0.07)
    assert allowed.checks["autocorrelation"]["verdict"] == "pass"
    assert plain.checks["autocorrelation"]["verdict"] == "review"


def test_chains_that_are_too_short_are_not_called_healthy(fit):
    made = sites(sites=5)
    assert fit(made.table, made.columns, chains=1, draws=50).checks["ess"]["verdict"] == "fail"
