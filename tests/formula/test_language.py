"""What a formula expands to, and what its mistakes are answered with."""

import random
from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose

from core.data.parts import LocalParts
from core.data.table import Examples
from core.errors import DataError
from core.fit import fit
from core.matrix.blocks import Dense
from core.options import Options
from core.terms import registry
from core.terms.group import TermGroup, among
from core.train import train
from tests.core.problems import mixed_frame, table

FRAME = mixed_frame(600).assign(**{"age group": np.arange(600) % 3, "días": np.arange(600) % 7})


def fitted(formula, frame=FRAME, **options):
    return fit(Examples(table(frame)), Options(formula=formula, **options))


def refusal(formula, frame=FRAME, **options):
    with pytest.raises(DataError) as caught:
        fitted(formula, frame, **options)
    return caught.value.message


@pytest.mark.parametrize(
    ("formula", "terms"),
    [
        ("y ~ 1", ""),
        ("y~age*plan", "age|plan=pro|plan=team|age:plan=pro|age:plan=team"),
        ("y ~ plan:age + income", "income|plan=basic:age|plan=pro:age|plan=team:age"),
        ("y ~ . - plan - region - `age group` + log(income)", "age|income|días|log(income)"),
        ("y ~ C(`age group`, ref = 1) + 1", "age group=0|age group=2"),
        ("y ~ C(plan, ref='team')", "plan=basic|plan=pro"),
        ("y ~ I( (age-40)^2/ 2*`age group`)", "I((age - 40)^2/2 * `age group`)"),
        ("y ~ (. - plan - region - `age group` - días)^2", "age|income|age:income"),
        ("y ~ . - días + C(`age group`) - plan - region", "age|income|age group=1|age group=2"),
        ("y ~ age + age + age:age + income:age - age:income", "age"),
    ],
)
def test_terms_are_named_and_ordered_as_in_r(formula, terms):
    assert fitted(formula).terms == ["intercept", *filter(None, terms.split("|"))]


def test_arithmetic_has_the_usual_precedence():
    frame = FRAME.assign(z=-(FRAME.age**2) + 2 ** (FRAME["días"] ** 0.5) / 4 * 3 - 1 - FRAME.age)
    written = fitted("y ~ I(-age^2 + 2^días^0.5/4*3 - 1 - age)", frame)
    assert_allclose(written.coefficients, fitted("y ~ z", frame).coefficients, rtol=1e-6)


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("y ~ age   plan", "character 11 ('y ~ age   ▶plan')"),
        ("y ~ age   (plan)", "%2B"),
        ("y ~ age +", "expected a column, not the end"),
        ("age + plan", "expected ~"),
        ("y ~ (age", "close what opens at character 5"),
        ("y ~ `age", "close the `"),
        ("y ~ age | plan", "the operators are"),
        ("y ~ incme", "did you mean 'income'"),
        ("y ~ . - nothing", "'nothing' is no column"),
        ("y ~ factor(plan)", "did you mean C()"),
        ("y ~ I(__import__('os'))", "not a function here"),
        ("y ~ log(age, 2)", "one argument"),
        ("y ~ age^2", "I(x^2)"),
        ("y ~ age - 1", "always has an intercept"),
        ("y ~ 0 + age", "always has an intercept"),
        ("y ~ log(plan)", "'plan' is a category"),
        ("y ~ C(age) + log(age)", "'age' is a category"),
        ("y ~ C(días) + plan:días", "a number here and a category in C()"),
        ("y ~ C(plan, ref='gold')", "it has 'basic', 'pro', 'team'"),
        ("y ~ offset(age):plan", "cannot be in an interaction"),
        ("y ~ y + age", "'y' is the label"),
        ("log(y) ~ age", "left of the ~"),
        ("cbind(y, y - 1) ~ age", "the count y - 1 is -1"),
        ("y ~ " + "(" * 500 + "age" + ")" * 500, "nests"),
        ("y ~ " + "age + " * 5000 + "age", "too long"),
        ("y ~ (" + "+".join(f"x{n}" for n in range(60)) + ")^2", "over 1,000"),
        ("y ~ (" + "+".join(f"x{n}" for n in range(999)) + ")^6", "over 1,000"),
        ("y ~ a*b*c*d*e*f*g", "over 6 factors"),
    ],
    ids=lambda text: text[:30],
)
def test_a_mistake_is_pointed_out(formula, words):
    assert words in refusal(formula)


def test_no_text_earns_anything_but_a_fit_or_a_refusal():
    pick, small = random.Random(0), FRAME[:80]
    words = [*"+++--**:::^/()).,=12", "age", "age", "plan", "region", "y", "'pro'", "`", "ref="]
    words += ["log(", "I(", "C(", "offset(", "cbind(", " ", "1e999"]
    fits = 0
    for _ in range(3000):
        try:
            fits += bool(fitted("y ~ " + "".join(pick.choices(words, k=pick.randint(1, 6))), small))
        except DataError as error:
            assert "\0" not in error.message
    assert fits > 30


def test_a_value_outside_the_domain_is_named_by_the_callers_row():
    frame = FRAME.copy()
    frame.loc[:9, "y"], frame.loc[449, "income"] = np.nan, 0
    pieces = LocalParts([Examples(table(part)) for part in (frame[:300], frame[300:])])
    message = r"row 450, log\(income\) has no finite value where 'income' is 0"
    with pytest.raises(DataError, match=message):
        fit(pieces, Options(formula="y ~ log(income)"))
    with pytest.raises(DataError, match=message):
        fitted("y ~ log(income):plan").model.predict(table(frame))


@pytest.mark.parametrize(
    "options",
    [
        {"target": "y"},
        {"formula": "y ~ income", "drop_missing": True},
        {"formula": "cbind(y, días) ~ age"},
    ],
)
def test_a_bad_weight_is_named_by_the_callers_row(options):
    frame = FRAME.assign(w=np.where(FRAME.index == 449, -1, 1))
    frame.loc[::5, "income"] = np.nan
    pieces = LocalParts([Examples(table(part)) for part in (frame[:300], frame[300:])])
    with pytest.raises(DataError, match="row 450 has the weight -1"):
        fit(pieces, Options(weight="w", **options))


def test_folds_of_counts_do_not_keep_step_with_a_cycle_of_levels():
    frame = {"dose": ["a", "b", "c"] * 20, "dead": [2, 10, 18] * 20, "alive": [18, 10, 2] * 20}
    found = train(Examples(table(frame)), Options(formula="cbind(dead, alive) ~ dose", folds=3))
    assert found.cross_validated.log_loss == pytest.approx(found.training.log_loss)
    assert found.cross_validated.rows == 60


def test_a_dot_can_be_squared():
    assert fitted("y ~ .^2", FRAME[["age", "income", "y"]]).terms[-1] == "age:income"


@pytest.mark.parametrize("right", ["age * empty", "age + log(empty)", "age + offset(empty)"])
def test_an_empty_column_changes_nothing(right):
    found = fitted(f"y ~ {right}", FRAME.assign(empty=np.nan))
    assert_allclose(found.coefficients, fitted("y ~ age").coefficients, rtol=1e-6)


def test_an_unknown_level_gets_the_average_whatever_the_reference():
    rows = table({"plan": ["new", "pro", None], "region": ["n", "new", "new"], "age": [30, 40, 50]})
    found = [
        fitted(f"y ~ C(plan, ref='{level}') * region + age:plan").model.scores(rows)[0][0]
        for level in ("basic", "team")
    ]
    assert_allclose(*found, rtol=1e-6)
    shares = FRAME.plan.value_counts(normalize=True)
    known = table({"plan": shares.index, "region": "n", "age": 30})
    scores = fitted("y ~ plan * region + age:plan").model.scores(known)[0][0]
    assert found[0][0] == pytest.approx(scores @ shares)


def test_a_gap_under_a_transform_is_treated_as_in_a_plain_column():
    frame = FRAME.assign(income=FRAME.income.mask(FRAME.index % 5 == 0))
    written = fitted("y ~ log(income)", frame, l2=3, standardize=True)
    given = fitted("y ~ income", frame.assign(income=np.log(frame.income)), l2=3, standardize=True)
    assert written.terms == ["intercept", "log(income)", "income is missing"]
    assert_allclose(written.coefficients, given.coefficients, rtol=1e-6)


@dataclass(frozen=True, eq=False)
class Squares(TermGroup):
    kind = "squares"

    @classmethod
    def learn(cls, data, inputs, columns, options):
        return cls(inputs, among(columns, inputs.numeric))

    def check(self):
        pass

    @property
    def width(self):
        return len(self.columns)

    def names(self):
        return [f"square({self.inputs.names[column]})" for column in self.columns]

    def encode(self, cells):
        return Dense(np.column_stack([cells.values(column) ** 2 for column in self.columns]))


def test_a_new_kind_of_term_needs_only_to_be_registered(monkeypatch):
    monkeypatch.setitem(registry.FUNCTIONS, "square", Squares)
    new, old = fitted("y ~ square(age) + plan"), fitted("y ~ I(age^2) + plan")
    assert new.terms == ["intercept", "square(age)", "plan=pro", "plan=team"]
    assert_allclose(new.coefficients, old.coefficients, rtol=1e-6)
    assert "does not suit" in refusal("y ~ square(plan)")
