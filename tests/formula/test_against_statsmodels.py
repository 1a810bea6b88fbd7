"""Formulas give statsmodels' coefficients, standard errors and predictions."""

import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

from core.data.parts import LocalParts
from core.data.table import Examples, Numbers, Table
from core.fit import fit
from core.options import Options
from tests.core.problems import table

NUMBERS = ["x", "age", "log(income)", "sqrt(age)", "log1p(days)", "I(x^2)", "I(income/age - 3 * x)"]
CATEGORIES = ["plan", "region", 'C(zip, ref="30")']
SHAPES = [
    "{n} + {c} + {m}",
    "{n} * {c}",
    "{c} * {d} + {n}",
    "{n} * {m} + {d}",
    "{c} + {c}:{n}",
    "{c}:{n}",
    "{d} + {d}:{c}",
    "({n} + {c} + {d})^2",
    "{c} * {d} * {n} - {c}:{d}:{n}",
    "{n} * {c} * {d}",
    "({n} + {m}) * {c} + offset(log(days))",
]


def frame(seed, rows=1500):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(
        {
            "x": rng.normal(size=rows),
            "age": rng.uniform(18, 80, rows),
            "income": rng.lognormal(10, 0.5, rows),
            "days": rng.integers(1, 400, rows).astype(float),
            "plan": rng.choice(["basic", "pro", "team"], rows),
            "region": rng.choice(["east", "west"], rows),
            "zip": rng.choice([10, 20, 30], rows),
        }
    )
    score = data.x * (1 + (data.plan == "pro")) / 2 + (data.age - 50) / 40
    return data.assign(y=(score + rng.logistic(size=rows) > 0).astype(int))


def for_patsy(formula):
    formula = re.sub(r"\b(log|log1p|sqrt)\(", r"np.\1(", formula).replace("^", "**")
    return formula.replace('ref="30"', "Treatment(30)")


def factors(term):
    """A term of either library, as a set of factors spelt alike."""
    term = re.sub(r"C\(zip, Treatment\(30\)\)", "zip", term).replace("np.", "").replace("**", "^")
    term = re.sub(r"\[(?:T\.)?(\w+)\]", r"=\1", term)
    return frozenset(term.replace(" ", "").lower().split(":"))


def assert_same(ours, theirs):
    places = {factors(term): at for at, term in enumerate(theirs.params.index)}
    order = [places.pop(factors(term)) for term in ours.terms]
    assert not places
    assert_allclose(ours.coefficients[0], theirs.params.iloc[order], rtol=1e-6, atol=1e-12)
    assert_allclose(ours.inference.std_errors[0], theirs.bse.iloc[order], rtol=1e-6)


@pytest.mark.parametrize("seed", range(3 * len(SHAPES)))
def test_a_grid_of_formulas(seed):
    rng = np.random.default_rng(seed)
    (n, m), (c, d) = (rng.choice(pool, 2, replace=False) for pool in (NUMBERS, CATEGORIES))
    right = SHAPES[seed % len(SHAPES)].format(n=n, m=m, c=c, d=d)
    data, fresh = frame(seed), frame(seed + 100, 50)
    pieces = LocalParts([Examples(table(part)) for part in (data[:400], data[400:])])
    ours = fit(pieces, Options(formula=f"y ~ {right}", inference=True))

    plain, offset, _ = right.partition(" + offset(log(days))")
    offsets = [np.log(rows.days) if offset else None for rows in (data, fresh)]
    family = sm.families.Binomial()
    theirs = smf.glm(for_patsy(f"y ~ {plain}"), data, family=family, offset=offsets[0])
    theirs = theirs.fit(tol=1e-13, tol_criterion="params", maxiter=30)
    assert_same(ours, theirs)
    found = ours.model.predict(table(fresh), explain=True)
    assert_allclose(found.probabilities, theirs.predict(fresh, offset=offsets[1]), rtol=1e-6)
    parts = found.explanation
    assert_allclose(
        parts.baseline + parts.contributions[0].sum(axis=1), ours.model.scores(table(fresh))[0][0]
    )


def test_counts():
    rng = np.random.default_rng(0)
    data = frame(0, 60).assign(total=rng.integers(0, 30, 60))
    data["cases"] = rng.binomial(data.total, 1 / (1 + np.exp(-data.x)))
    formula = "cbind(cases, total - cases) ~ x * plan"
    ours = fit(Examples(table(data)), Options(formula=formula, inference=True))
    theirs = smf.glm(
        "cases + I(total - cases) ~ x * plan", data[data.total > 0], family=sm.families.Binomial()
    )
    theirs = theirs.fit(tol=1e-13)
    assert_same(ours, theirs)
    assert ours.fit.rows == theirs.nobs
    assert_allclose([ours.inference.log_likelihood, ours.inference.aic], [theirs.llf, theirs.aic])
    assert not {"cases", "total"} & set(ours.model.encoding.names)


@pytest.mark.parametrize("right", ["flag:x", "flag + flag:x", "flag * x", "flag + flag:plan"])
def test_a_boolean_in_an_interaction_is_a_factor(right):
    data = frame(3).assign(flag=lambda rows: rows.days > 150)
    columns = {name: table(data).column(at) for at, name in enumerate(data)}
    columns["flag"] = Numbers(data.flag.to_numpy(float), "boolean")
    rows = Table.from_columns(columns, len(data))
    ours = fit(Examples(rows), Options(formula=f"y ~ {right}", inference=True))
    theirs = smf.logit(f"y ~ {right}", data).fit(disp=0)
    assert_allclose(ours.model.predict(rows).probabilities, theirs.predict(), rtol=1e-6)


@pytest.mark.parametrize("formula", ["y ~ log(age) * plan", None])
def test_drop_missing_leaves_out_the_rows_that_lack_a_column_in_use(formula):
    data = frame(1)[["age", "plan", "x", "y"]]
    data.loc[::7, "age"], data.loc[::11, "plan"], data.loc[::3, "x"] = np.nan, None, np.nan
    options = Options(formula=formula, target="y", exclude=["x"], drop_missing=True, inference=True)
    ours = fit(Examples(table(data)), options)
    theirs = smf.logit(for_patsy(formula or "y ~ age + plan"), data).fit(disp=0)
    assert_same(ours, theirs)
    assert ours.fit.rows == theirs.nobs
    assert ours.notices[0].columns == ("age", "plan")


@pytest.mark.parametrize("shift", [-60, 25, 800])
def test_an_offset_far_from_zero_moves_only_the_intercept(shift):
    data = Examples(table(frame(2).assign(shift=float(shift))))
    plain = fit(data, Options(formula="y ~ age + plan + offset(x)"))
    shifted = fit(data, Options(formula="y ~ age + plan + offset(x) + offset(shift)"))
    assert (shifted.fit.converged, shifted.notices) == (True, [])
    assert_allclose(shifted.coefficients + np.eye(1, 4) * shift, plain.coefficients, atol=1e-6)
