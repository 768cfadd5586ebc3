"""What the plots draw, against what real R draws and against direct calculation."""

import io
import json
import re
import runpy
import subprocess
import sys
from functools import cache

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import refimpl
from refimpl import InputError, plot
from refimpl.models.glm.links import LINKS
from refimpl.plot.lowess import EXACT_ROWS, lowess
from tests import GOLDEN

STORED = json.loads((GOLDEN / "plots.json").read_text())
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@cache
def data(name):
    return pd.read_csv(GOLDEN / "data" / f"{name}.csv")


def fit_of(case):
    if case["family"]:
        return refimpl.glm(
            case["formula"], data(case["data"]), case["family"], weights=case["weights"]
        )
    return refimpl.lm(case["formula"], data(case["data"]), case["weights"])


def drawn(axes, gid):
    return [artist for artist in axes.get_children() if artist.get_gid() == gid]


def points(axes):
    return np.asarray(drawn(axes, "points")[0].get_offsets()).T


def line(axes, gid, k=0):
    return drawn(axes, gid)[k].get_xydata().T


def band(axes, k=0):
    """The lower and the upper edge, from left to right."""
    x, y = drawn(axes, "band")[k].get_paths()[0].vertices.T
    return np.array([(y[x == at].min(), y[x == at].max()) for at in np.unique(x)]).T


def labels(axes):
    return [label.get_text() for label in drawn(axes, "label")]


def words(figure):
    return " ".join(" ".join(text.get_text().split()) for text in figure.findobj(Text))


def render(figure, format="png"):
    image = io.BytesIO()
    figure.savefig(image, format=format, dpi=40)
    return image.getvalue()


def like_r(ours, theirs):
    """R's values are stored to ten digits."""
    assert_allclose(ours, theirs, rtol=1e-8, atol=1e-8)


@pytest.mark.parametrize("case", STORED["panels"], ids=lambda case: case["formula"])
def test_panels_are_those_of_r(case):
    names = ["residuals", "qq", "scale", "cook", "leverage"]
    fit = fit_of(case)
    for name, axes in zip(names, plot.panels(fit, names).axes, strict=True):
        theirs = case[name]
        assert labels(axes) == theirs["labels"], name
        if name == "cook":
            tops = np.array([spike[1] for spike in drawn(axes, "spikes")[0].get_segments()])
            like_r(tops[:, 1], theirs["points"]["y"])
            assert str(int(tops[tops[:, 1].argmax(), 0])) == theirs["labels"][0]
            continue
        like_r(points(axes), [theirs["points"]["x"], theirs["points"]["y"]])
        if name == "qq":
            like_r(np.polyfit(*line(axes, "reference"), 1)[::-1], theirs["line"])
        else:
            like_r(
                np.interp(theirs["smoother"]["x"], *line(axes, "smoother")), theirs["smoother"]["y"]
            )
    contours = drawn(axes, "cook 0.5") + drawn(axes, "cook 1")
    for ours, theirs in zip(contours, case["leverage"]["contours"], strict=True):
        # The grids differ, but the signed square of a contour is straight in 1 / leverage.
        x, y = ours.get_xydata()[::-1].T
        squares = np.interp(1 / np.array(theirs["x"]), 1 / x, y * np.abs(y))
        like_r(np.sign(squares) * np.sqrt(np.abs(squares)), theirs["y"])


@pytest.mark.parametrize("case", STORED["components"], ids=lambda case: case["formula"])
def test_components_are_those_of_r(case):
    figure = plot.component_residual(fit_of(case), list(case["terms"]))
    for axes, theirs in zip(figure.axes, case["terms"].values(), strict=True):
        like_r(points(axes), [theirs["crPlot"]["x"], theirs["crPlot"]["y"]])
        like_r(points(axes)[1], theirs["termplot"])
        assert (axes.get_xscale() == "log") == ("log(" in axes.get_xlabel())


@pytest.mark.parametrize("case", STORED["subsets"], ids=lambda case: case["scale"])
def test_the_subsets_chart_is_that_of_r(case):
    scale = {"Cp": "cp", "adjr2": "adj_r_squared", "r2": "r_squared"}.get(case["scale"], "bic")
    best = refimpl.regsubsets("medv ~ .", data("boston"), nbest=2)
    (axes,) = plot.subsets(best, scale).axes
    filled = ~drawn(axes, "subsets")[0].get_array().mask.reshape(16, 14)
    assert axes.yaxis_inverted()
    assert_array_equal(filled[::-1], case["filled_from_the_bottom"])
    assert [tick.get_text() for tick in axes.get_xticklabels()] == ["(Intercept)", *best.names]
    scores = sorted(getattr(best, scale), reverse="r_squared" in scale)
    assert_allclose([float(tick.get_text()) for tick in axes.get_yticklabels()], scores, rtol=5e-4)


@pytest.mark.parametrize("case", STORED["lowess"], ids=lambda case: str(case["n"]))
def test_lowess_of_long_data_is_that_of_r(case):
    k = np.arange(1, case["n"] + 1)
    x = (k * 7919 % 10007 / 10007) ** 3
    y = np.sin(6 * x) + k * 104729 % 1009 / 1009 + 20 * (k % 97 == 0)
    ours = np.interp(case["x"], *lowess(x, y, case["iterations"]))
    # In longer data neighbours share a kernel weight, which may cost a fiftieth of a pixel.
    assert_allclose(ours, case["y"], atol=1e-8 if case["n"] <= EXACT_ROWS else 1e-4, rtol=0)


def test_rows_keep_the_users_numbers_and_names():
    mammals = data("mammals")
    fit = refimpl.lm("log(brain_wt) ~ log(body_wt) + gestation", mammals, subset="body_wt > 1")
    numbers = labels(plot.panels(fit, n_labels=2).axes[0])
    for given in ("species", mammals["species"]):
        names = labels(plot.panels(fit, "residuals", labels=given, n_labels=2).axes[0])
        assert names == [mammals["species"][int(number) - 1] for number in numbers]
        assert names[0] == "Man"


def test_an_array_labels_rows_as_its_column_does():
    columns = {"y": [1, 9, 2, 5], "x": range(4), "id": [7, None, 8, 9]}
    columns["day"] = np.arange("2024-01-01", "2024-01-05", dtype="datetime64[D]")
    fit = refimpl.lm("y ~ x", columns)
    for name, expected in (("day", "2024-01-02"), ("id", "None")):
        for given in (name, columns[name]):
            assert labels(plot.panels(fit, "residuals", labels=given).axes[0])[0] == expected


def test_rows_that_are_not_drawn_are_accounted_for():
    columns = {"y": [1, None, 2, 5, 4, 9, 7, 3], "x": range(8), "g": list("aaaaaaba")}
    figure = plot.panels(refimpl.lm("y ~ x + g", columns, weights=[0, 1, 1, 2, 1, 1, 1, 1]))
    assert [points(axes).shape[1] for axes in figure.axes] == [6, 5, 5, 5]
    for note in ("1 row with a missing value", "1 row of weight zero", "leverage one (7)"):
        assert note in words(figure)


def test_a_balanced_design_is_drawn_by_row():
    (axes,) = plot.panels(
        refimpl.lm("y ~ g", {"y": [1, 2, 4, 3, 9, 5], "g": list("ababab")}), "leverage"
    ).axes
    assert points(axes)[0].tolist() == [1, 2, 3, 4, 5, 6]
    assert_allclose(line(axes, "cook 1")[1], 2)  # r^2 (1/3) / (2 (2/3)) = 1


def test_a_robust_fit_shows_its_weights():
    fit = refimpl.rlm("log(brain_wt) ~ log(body_wt)", data("mammals"))
    _, qq, _, weights = plot.panels(fit).axes
    assert_allclose(points(qq)[1], fit.residuals / fit.scale)
    assert_array_equal(points(weights)[1], fit.robust_weights)
    assert labels(weights) == [str(row + 1) for row in np.argsort(fit.robust_weights)[:3]]
    x, y = line(plot.curve(fit, log="xy").axes[0], "fit")
    assert_allclose(np.log(y), fit.coef[0] + fit.coef[1] * np.log(x), atol=1e-12)


@pytest.mark.filterwarnings("ignore::refimpl.NoMaximumWarning")
@pytest.mark.parametrize(
    ("formula", "family", "said"),
    [
        ("x ~ I(2 * x)", None, "the fit is perfect"),
        ("y ~ factor(x)", None, "leverage one (1, 2, 3, 4)"),
        ("y ~ 1", None, "constant leverage, 0.25"),
        ("y ~ 0", None, "constant leverage, 0"),
        ("I(x > 2) ~ x", "binomial", "complete separation"),
    ],
)
def test_degenerate_fits_are_drawn_with_the_reason(formula, family, said):
    columns = {"x": [1, 2, 3, 4], "y": [1, 3, 2, 7]}
    fit = refimpl.glm(formula, columns, family) if family else refimpl.lm(formula, columns)
    figure = plot.panels(fit, ["residuals", "qq", "scale", "leverage", "cook"])
    assert said in words(figure)
    assert render(figure).startswith(b"\x89PNG")


def test_each_group_has_its_curve_and_band():
    possum = data("possum")
    fit = refimpl.lm("head_l ~ poly(total_l, 2) * sex + age", possum)
    figure = plot.curve(fit, by="sex", interval="prediction", level=0.9)
    (axes,), used = figure.axes, possum.dropna()
    assert_array_equal(points(axes), used[["total_l", "head_l"]].T)
    colours = drawn(axes, "points")[0].get_facecolors()[:, :3]
    for k, sex in enumerate("fm"):
        x, y = line(axes, "fit", k)
        own = used["total_l"][used["sex"] == sex]
        assert (x[0], x[-1]) == (own.min(), own.max())
        new = pd.DataFrame({"total_l": x, "sex": sex, "age": 3})
        assert_allclose(
            [y, *band(axes, k)], fit.predict(new, interval="prediction", level=0.9).to_numpy().T
        )
        assert (
            colours[used["sex"] == sex]
            == matplotlib.colors.to_rgb(drawn(axes, "fit")[k].get_color())
        ).all()
    assert "90% prediction interval. The fit is drawn at age = 3." in words(figure)


def test_a_logged_response_is_in_its_own_units_on_a_log_axis():
    mammals = data("mammals")
    fit = refimpl.lm("log10(brain_wt) ~ log(body_wt)", mammals)
    (axes,) = plot.curve(fit, log="xy").axes
    assert (axes.get_xscale(), axes.get_yscale(), axes.get_ylabel()) == ("log", "log", "brain_wt")
    assert_allclose(points(axes), mammals[["body_wt", "brain_wt"]].T)
    x, y = line(axes, "fit")
    assert_allclose(y, 10 ** (fit.coef[0] + fit.coef[1] * np.log(x)))
    assert_allclose(points(plot.curve(fit).axes[0])[1], np.log10(mammals["brain_wt"]))


def test_a_glm_band_is_made_on_the_link_scale():
    columns = {"x": [1, 2, 3, 4], "s": [1, 2, 6, 9], "f": [9, 6, 4, 1]}
    fit = refimpl.glm("cbind(s, f) ~ x", columns, "binomial")
    (axes,) = plot.curve(fit).axes
    assert points(axes)[1].tolist() == [0.1, 0.25, 0.6, 0.9]
    X = np.vander(line(axes, "fit")[0], 2, increasing=True)
    reach = stats.norm.ppf(0.975) * np.sqrt(np.diag(X @ fit.vcov @ X.T))
    assert_allclose(band(axes), special.expit([X @ fit.coef - reach, X @ fit.coef + reach]))


@pytest.mark.parametrize("link", LINKS)
def test_the_curve_of_every_link_ends_at_the_fitted_values(link):
    family = "quasibinomial" if link in ("logit", "probit", "cloglog") else "gamma"
    fit = refimpl.glm_fit([1, 2, 3, 4, 5], [0.2, 0.4, 0.3, 0.6, 0.5], family, link)
    assert_allclose(line(plot.curve(fit).axes[0], "fit")[1, [0, -1]], fit.fitted[[0, -1]])


def test_offsets_dates_and_ordered_levels():
    columns = {
        "y": [2, 3, 6, 7, 8, 9, 15],
        "day": np.arange("2024-01-01", "2024-01-08", dtype="datetime64[D]"),
        "t": [1, 2, 3, 4, 5, 6, 70],
        "g": pd.Categorical(["lo", "hi"] * 3 + ["lo"], ["lo", "hi"], ordered=True),
    }
    fit = refimpl.glm("y ~ day + g + offset(log(t))", columns, "poisson")
    (axes,) = plot.curve(fit).axes
    assert [text.get_text() for text in axes.get_legend().get_texts()] == ["lo", "hi"]
    assert_allclose(line(axes, "fit")[1, 0], fit.fitted[0] * 4)
    (axes,) = plot.curve(fit, "g").axes
    assert [tick.get_text() for tick in axes.get_xticklabels()] == ["lo", "hi"]
    assert_allclose(line(axes, "fit")[1, 1], fit.fitted[3])


def test_the_captions_say_what_is_drawn():
    x, y = [1, 2, 3, 4], [0.1, 2, 0.3, 0.6]
    assert "where it is finite" in words(plot.curve(refimpl.glm_fit(x, y, "gamma")))
    weighted = refimpl.lm_fit(x, y, weights=x)
    assert "for a row of weight 1" in words(plot.curve(weighted, interval="prediction"))
    part = refimpl.lm("y ~ x + z", {"x": x, "y": y, "z": [3, 1, 4, 1]}).submodel([0, 2])
    assert "lm(y ~ z)" in words(plot.component_residual(part))


def test_jitter_is_bounded_repeatable_and_leaves_the_fit():
    fit = refimpl.lm_fit(np.arange(50) % 5, np.arange(50) % 3)
    plain, shaken, again = (plot.curve(fit, jitter=j).axes[0] for j in (0, (0.05, 0), (0.05, 0)))
    moved = np.abs(points(shaken) - points(plain)).max(axis=1)
    assert 0.1 < moved[0] <= 0.2
    assert moved[1] == 0
    assert_array_equal(points(shaken), points(again))
    assert_array_equal(line(shaken, "fit"), line(plain, "fit"))


def test_components_of_factors_and_of_terms_that_have_none():
    formula = "head_l ~ pop + total_l + I(2 * total_l) + sex * tail_l"
    fit = refimpl.lm(formula, data("possum"))
    figure = plot.component_residual(fit)
    assert [axes.get_xlabel() for axes in figure.axes] == ["pop", "total_l"]
    assert "I(2 * total_l) is aliased; sex is part of an interaction" in words(figure)
    first, second = (level[0, 1] for level in drawn(figure.axes[0], "component")[0].get_segments())
    assert second - first == pytest.approx(fit.coef[1])
    assert np.polyfit(*line(figure.axes[1], "component"), 1)[0] == pytest.approx(fit.coef[2])


def test_models_are_compared_on_the_same_rows():
    observed = [1, 2, None, 4, 5, 6]
    figure = plot.compare(
        observed, {"a": [1, 2, 3, 4, 9, 6], "b": [np.nan, 3, 3, 3, 4, 7]}, n_labels=1
    )
    assert [bar.get_width() for bar in figure.axes[2].patches] == [2, 1]
    assert [points(axes)[0].tolist() for axes in figure.axes[3:6]] == [
        [2, 4, 5, 6],
        [2, 4, 9, 6],
        [2, 4, 5, 6],
    ]
    assert points(figure.axes[6])[1].tolist() == [-1, 1, 1, -1]
    assert labels(figure.axes[3]) == ["5"]
    assert len({axes.get_ylim() for axes in figure.axes[3:]}) == 1
    assert [each.get_data().values.sum() for each in drawn(figure.axes[0], "histogram")] == [
        1,
        1,
        1,
    ]
    assert "2 rows with a missing value" in words(figure)


def test_calibration_by_bins_and_cumulatively():
    y, p = [1, 0, 0, 1, 1, 0], [0.25, 0.25, 0.25, 0.75, 0.75, 0.75]
    (axes,) = plot.calibration(y, {"a": p}, bins=2).axes
    assert_allclose(line(axes, "bins"), [[0.25, 0.75], [1 / 3, 2 / 3]])
    interval = stats.binomtest(1, 3).proportion_ci(method="wilson")
    assert_allclose(drawn(axes, "intervals")[0].get_segments()[0][:, 1], interval)
    totals, gap = plot.cumulative_calibration(y, p).axes
    assert line(totals, "totals").tolist() == [[0, 0.75, 3], [0, 1, 3]]
    assert [list(values) for values in drawn(gap, "gap")[0].get_data()] == [
        [0.25, 0.25, 0.75],
        [0, 0.25, 0],
    ]
    fit = refimpl.glm("diabetic ~ age", data("diabetes_complete"), "binomial")
    result = refimpl.calibration(fit, bins=4)
    for figure in (plot.calibration(fit, bins=4), plot.calibration(result)):
        assert_array_equal(line(figure.axes[0], "bins")[1], result.table["observed"])


def test_long_data_is_thinned_but_keeps_its_outliers():
    x, noise = np.random.default_rng(0).normal(size=(2, 60_000))
    outliers = np.arange(10) * 6000 + 17
    noise[outliers] = np.arange(30, 10, -2)
    fit = refimpl.lm_fit(x, x + noise)
    residuals, cook = plot.panels(fit, ["residuals", "cook"]).axes
    assert points(residuals).shape[1] < 10_000
    assert set(fit.residuals[outliers]) <= set(points(residuals)[1])
    assert labels(residuals) == ["18", "6018", "12018"]
    tops = {spike[1, 1] for spike in drawn(cook, "spikes")[0].get_segments()}
    assert len(tops) < 10_000
    assert set(fit.cooks_distance[outliers]) <= tops


def test_names_stay_text_and_global_state_is_left_alone():
    odd = r"$\frac{$"
    rng = np.random.default_rng(0)
    columns = {"$y_$": rng.normal(size=12), "$x^$": rng.normal(size=12), "$g_$": [odd, "_b"] * 6}
    formula, before = "`$y_$` ~ `$x^$` + `$g_$`", dict(matplotlib.rcParams.copy().items())
    fit = refimpl.lm(formula, columns)
    figures = [
        plot.panels(fit, "qq", labels=[odd] * 12),
        plot.curve(fit),
        plot.component_residual(fit),
        plot.subsets(refimpl.regsubsets(formula, columns)),
        plot.compare(columns["$y_$"], {odd: fit.fitted}),
        plot.calibration([0, 1], {odd: [0.2, 0.7]}),
    ]
    for figure in figures:
        assert render(figure).startswith(b"\x89PNG")  # mathtext would refuse each of these names
        assert figure.canvas.manager is None
    assert [text.get_text() for text in figures[1].axes[0].get_legend().get_texts()] == [odd, "_b"]
    assert figures[0]._repr_png_().startswith(b"\x89PNG")
    assert dict(matplotlib.rcParams.copy().items()) == before


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda fit: plot.panels(fit.coef), "expected a fit of lm, glm or rlm, not ndarray"),
        (lambda fit: plot.panels(fit, "levrage"), "did you mean 'leverage'"),
        (lambda fit: plot.panels(fit, 1), "which must name one or more of residuals, qq"),
        (lambda fit: plot.component_residual(fit, 3), "unknown term 3"),
        (lambda fit: plot.panels(fit, n_labels=-1), "n_labels must be a whole number"),
        (lambda fit: plot.panels(fit, labels=["a"]), "labels has 1 values, but the data has 62"),
        (lambda fit: plot.panels(fit.update("cbind(danger, exposure) ~ .")), "one response"),
        (lambda fit: plot.curve(fit, "bodywt"), "did you mean 'body_wt'"),
        (lambda fit: plot.curve(fit, by="species"), "only 10 colours"),
        (lambda fit: plot.curve(fit, log="y"), "dreaming is 0 in row 16"),
        (lambda fit: plot.curve(fit, log=True), "log must be 'x', 'y' or 'xy'"),
        (lambda fit: plot.curve(fit, jitter=True), "jitter must be a share"),
        (lambda fit: plot.curve(fit.update(". ~ 1")), "no predictor"),
        (lambda fit: plot.component_residual(fit.update(". ~ . * danger")), "is an interaction"),
        (lambda fit: plot.subsets(fit), "expected the result of regsubsets"),
        (lambda fit: plot.calibration(fit), "needs a binomial fit"),
        (lambda _: plot.compare([1, 2], {"a": [1]}), "a has 1 values, but observed has 2"),
        (lambda _: plot.compare([1, 2], [1, np.inf]), "infinite in row 2"),
        (lambda _: plot.compare([1, None], [None, 1]), "no row has both"),
    ],
)
def test_bad_input_is_named(draw, message):
    with pytest.raises(InputError, match=message):
        draw(refimpl.lm("dreaming ~ body_wt", data("mammals")))


def test_the_worked_analysis_makes_the_pictures_that_it_shows(monkeypatch):
    monkeypatch.chdir(GOLDEN.parent)
    pictures = runpy.run_path("docs/pictures.py")
    figures = pictures["figures"]()
    assert list(figures) == re.findall(r"\((\S+\.png)\)", pictures["PAGE"].read_text())
    errors = [bar.get_width() for bar in figures["analysis-comparison.png"].axes[2].patches]
    assert errors == pytest.approx([1, 1], abs=0.1)


def test_the_command_draws_the_panels_beside_the_summary(cli, tmp_path):
    result = cli("fit", GOLDEN / "data" / "steam.csv", "steamuse ~ temp", "--plot", "out.svg")
    assert (result.returncode, result.stdout) == (
        0,
        refimpl.lm("steamuse ~ temp", data("steam")).summary() + "\n",
    )
    assert "Residuals against leverage" in (tmp_path / "out.svg").read_text()


@pytest.mark.parametrize(
    ("path", "message"), [("out.txt", "must end in .png"), ("no/out.png", "cannot write")]
)
def test_the_command_refuses_a_bad_path_before_reading_the_data(cli, path, message):
    result = cli("fit", "absent.csv", "y ~ x", "--plot", path)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert message in result.stderr


def test_without_matplotlib_one_line_says_what_to_install(tmp_path):
    program = "import sys; sys.modules['matplotlib'] = None; from refimpl.cli import main; main()"
    command = [sys.executable, "-c", program, "fit", "absent.csv", "y ~ x", "--plot", "out.png"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert "pip install matplotlib" in result.stderr


@pytest.mark.parametrize("fitter", [refimpl.lm, refimpl.glm])
def test_an_offset_given_as_an_array_is_held_at_its_median(fitter):
    steam = data("steam").assign(shift=np.arange(25) ** 2 / 100, other=np.arange(25) % 3)
    formula = "steamuse ~ temp + offset(other)"
    given, named = (fitter(formula, steam, offset=o) for o in (steam["shift"], "shift"))
    figures = [plot.curve(fit) for fit in (given, named)]
    assert_array_equal(*(drawn(each.axes[0], "fit")[0].get_xydata() for each in figures))
    assert any("offset = 1.44" in text.get_text() for text in figures[0].findobj(Text))
    assert_array_equal(given.predict(steam, offset=steam["shift"]), named.predict(steam))
    with pytest.raises(InputError, match="pass offset="):
        given.predict(steam)
