"""How each library is called. This runs in the library's own environment, hence late imports.

A trainer takes a workload, its data and a Setting, lays the data out as the library likes it, and
returns two functions: the fit, which is timed, and a reader of its (coefficients, l2).
"""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy import sparse

from benchmarks.training.workloads import CROSSED_LEVELS, FORMULA, LEVEL_COUNTS
from benchmarks.workers import OURS

ENOUGH_ITERATIONS = 100_000


def peers_for(workload):
    """Every trainer that can state this workload's objective, the likely winners first."""
    if workload.l2 == "cv":
        return [
            f"LogisticRegressionCV {name}" for name in ("newton-cholesky", "lbfgs", "newton-cg")
        ]
    if workload.shape == "formula":
        return ["glum"]
    if workload.l1:
        return ["glum", "skglm", "liblinear", "scikit-learn saga"]
    peers = ["liblinear"] * (workload.shape == "sparse")
    peers += [workload.reference, "scikit-learn lbfgs", "scikit-learn newton-cg"]
    if workload.shape not in ("sparse", "categories"):
        peers.insert(workload.shape == "units", "scikit-learn-intelex lbfgs")
    if workload.shape != "sparse":  # a Hessian of 50,000 terms would take 20 GB
        peers += ["scikit-learn newton-cholesky"] + ["glum"] * (not workload.softmax)
    peers += ["liblinear"] * (not workload.softmax) + ["scikit-learn sag"]
    return list(dict.fromkeys(peers))


def variations(workload, trainer):
    """Changes to a Setting that could speed this trainer up. Others would only repeat a run."""
    if trainer.endswith(("liblinear", "sag", "saga")) or workload.shape == "sparse":
        return []
    if workload.shape == "categories" and trainer.endswith(("lbfgs", "newton-cg")):
        return []
    return [{"by_column": True}, {"outer_threads": False}]


def logitd(workload, dataset, setting):
    from core.data.table import Categories, Examples, Table
    from core.fit import fit
    from core.options import Options

    table = Table.from_matrix(dataset.numbers)
    terms = ["intercept", *table.names]
    if dataset.crossed:
        levels = [str(code) for code in range(CROSSED_LEVELS)]
        crossed = [Categories(codes, levels) for codes in dataset.codes]
        kinds = (*table.kinds, "category", "category")
        # By column, as an uploaded file gives them and as the peer's data frame has them.
        table = Table((*table.names, "a", "b"), kinds, np.asfortranarray(dataset.numbers), crossed)
        terms += _crossed_terms("{}={}")
    elif dataset.codes is not None:
        columns = {
            f"c{number}": Categories(codes, [f"level{code}" for code in range(count)])
            for number, (count, codes) in enumerate(zip(LEVEL_COUNTS, dataset.codes, strict=True))
        }
        kinds = table.kinds + ("category",) * len(columns)
        table = Table((*table.names, *columns), kinds, dataset.numbers, list(columns.values()))
        terms += [f"{name}={level}" for name in columns for level in columns[name].levels]
    examples = Examples(table, Categories(dataset.labels, list(range(workload.classes))))
    options = Options(
        formula=f"~ {FORMULA}" if dataset.crossed else None,
        l2=workload.l2,
        l1=workload.l1 or None,
        multiclass="softmax" if workload.softmax else "ovr",
        standardize=False if workload.l2 == "cv" else None,
    )

    def read(result):
        by_term = dict(zip(result.terms, np.transpose(result.coefficients), strict=True))
        left_out = np.zeros(len(result.coefficients))
        coefficients = np.array([by_term.get(term, left_out) for term in terms]).T
        return coefficients, result.fit.l2 if workload.l2 == "cv" else workload.l2 or 0

    return lambda: fit(examples, options), read


def scikit_learn(workload, dataset, setting):
    if setting.library == "scikit-learn-intelex":
        from sklearnex.linear_model import LogisticRegression
    else:
        from sklearn.linear_model import LogisticRegression

    matrix = _laid_out(dataset.matrix, setting)
    options = {
        "C": _inverse_strength(workload),
        "l1_ratio": float(workload.l1 > 0),
        "solver": setting.solver,
        "tol": setting.tolerance,
        "max_iter": ENOUGH_ITERATIONS,
        "random_state": 0,
    }
    return _by_class(
        workload,
        setting,
        _targets(workload, dataset),
        lambda labels: _coefficients(LogisticRegression(**options).fit(matrix, labels)),
    )


def scikit_learn_cv(workload, dataset, setting):
    from sklearn.linear_model import LogisticRegressionCV

    matrix = _laid_out(dataset.matrix, setting)
    search = LogisticRegressionCV(
        l1_ratios=(0,),
        scoring="neg_log_loss",
        solver=setting.solver,
        tol=setting.tolerance,
        max_iter=ENOUGH_ITERATIONS,
        n_jobs=-1 if setting.outer_threads else None,
        use_legacy_attributes=False,
    )
    return (
        lambda: search.fit(matrix, dataset.labels),
        lambda fitted: (_coefficients(fitted), 1 / float(fitted.C_)),
    )


def glum(workload, dataset, setting):
    if dataset.crossed:
        return _glum_formula(dataset, setting)
    import tabmat
    from glum import GeneralizedLinearRegressor

    matrix = tabmat.DenseMatrix(_laid_out(dataset.numbers, setting))
    if dataset.codes is not None:
        levels = [
            tabmat.CategoricalMatrix(codes, categories=np.arange(count))
            for count, codes in zip(LEVEL_COUNTS, dataset.codes, strict=True)
        ]
        matrix = tabmat.SplitMatrix([matrix, *levels])
    options = {
        "family": "binomial",
        "alpha": 1 / _inverse_strength(workload) / len(dataset.labels),
        "l1_ratio": float(workload.l1 > 0),
        "gradient_tol": setting.tolerance,
    }
    return _by_class(
        workload,
        setting,
        _targets(workload, dataset),
        lambda labels: _coefficients(GeneralizedLinearRegressor(**options).fit(matrix, labels)),
    )


def _glum_formula(dataset, setting):
    import pandas as pd
    from glum import GeneralizedLinearRegressor

    frame = pd.DataFrame(dataset.numbers).rename(columns=lambda place: f"x{place + 1}")
    terms = [*frame, *_crossed_terms("{}[{}]")]
    for name, codes in zip("ab", dataset.codes, strict=True):
        frame[name] = pd.Categorical.from_codes(codes, range(CROSSED_LEVELS))
    model = GeneralizedLinearRegressor(
        family="binomial", formula=FORMULA, drop_first=True, gradient_tol=setting.tolerance
    )

    def read(fitted):
        by_term = dict(zip(fitted.feature_names_, fitted.coef_, strict=True))
        return np.array([[fitted.intercept_, *map(by_term.get, terms)]]), 0

    return lambda: model.fit(frame, dataset.labels), read


def _crossed_terms(spelling):
    a, b = ([spelling.format(name, code) for code in range(1, CROSSED_LEVELS)] for name in "ab")
    return [*a, *b, *(f"{first}:{second}" for first in a for second in b)]


def liblinear(workload, dataset, setting):
    from liblinear import liblinearutil

    rows = liblinearutil.problem(dataset.labels, sparse.csr_matrix(dataset.matrix), bias=1)
    problems = []
    for labels in _targets(workload, dataset):
        problems.append(problem := rows.copy())
        problem.y = np.ctypeslib.as_ctypes(2.0 * labels - 1)
    # -R leaves the intercept unpenalised. There is no "no penalty": a huge C stands for it.
    options = liblinearutil.parameter(
        f"-q -B 1 -R -s {6 if workload.l1 else 0} -e {setting.tolerance} "
        f"-c {min(_inverse_strength(workload), 1e6)}"
    )

    def fit_one(problem):
        model = liblinearutil.train(problem, options)
        return np.roll(np.ctypeslib.as_array(model.w, (problem.n,)), 1) * model.label[0]

    return _by_class(workload, setting, problems, fit_one)


def skglm(workload, dataset, setting):
    from skglm import SparseLogisticRegression

    matrix = np.asfortranarray(dataset.matrix)
    model = SparseLogisticRegression(
        workload.l1 / len(dataset.labels), tol=setting.tolerance, max_iter=ENOUGH_ITERATIONS
    )
    return _by_class(
        workload, setting, [dataset.labels], lambda labels: _coefficients(model.fit(matrix, labels))
    )


TRAINERS = {
    OURS: logitd,
    "scikit-learn": scikit_learn,
    "scikit-learn-intelex": scikit_learn,
    "LogisticRegressionCV": scikit_learn_cv,
    "glum": glum,
    "liblinear": liblinear,
    "skglm": skglm,
}


def _inverse_strength(workload):
    strength = workload.l1 or workload.l2
    return 1 / strength if strength else np.inf


def _laid_out(matrix, setting):
    if sparse.issparse(matrix):
        return matrix
    return np.asfortranarray(matrix) if setting.by_column else matrix


def _targets(workload, dataset):
    if workload.classes == 2 or workload.softmax:
        return [dataset.labels]
    return [(dataset.labels == label).astype(np.int32) for label in range(workload.classes)]


def _by_class(workload, setting, targets, fit_one):
    def fit():
        if not setting.outer_threads or len(targets) == 1:
            return [fit_one(target) for target in targets]
        with ThreadPoolExecutor(os.cpu_count()) as threads:
            return list(threads.map(fit_one, targets))

    return fit, lambda rows: (np.vstack(rows), workload.l2 or 0)


def _coefficients(model):
    return np.column_stack([np.atleast_1d(model.intercept_), np.atleast_2d(model.coef_)])
