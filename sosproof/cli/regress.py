"""`sosproof regress`: robust or list-decodable linear regression on a CSV file."""

from typing import Any

import click

from sosproof.algebra import InputError
from sosproof.cli.fitting import Job, data_options, listed, tabulated


@click.command("regress")
@click.option("--target", metavar="NAME", help="The column to predict. Default: the last one.")
@click.option("--contamination", type=float, help="The largest share of outliers. Default: 0.2.")
@click.option("--inlier-fraction", type=float, help="List every fit that holds this share of the rows.")
@data_options
def command(
    target: str | None, contamination: float | None, inlier_fraction: float | None, **options: Any
) -> None:
    """Fit a linear model to a CSV file that holds outliers."""
    import numpy as np
    import pandas as pd

    from sosproof.algorithms import ListRegression, RobustRegression
    from sosproof.algorithms.common.rows import trimmed_count

    if contamination is not None and inlier_fraction is not None:
        raise InputError("give --contamination for one fit or --inlier-fraction for a list, not both")
    job = Job(**options)
    if job.columns and target is None:
        raise InputError("with --column, name the column to predict with --target")
    if target in job.ignore:
        raise InputError(f"column {target!r} is both the --target and ignored")
    table = job.read(last=target)
    X, y = table.iloc[:, :-1], table.iloc[:, -1]
    if X.empty:
        raise InputError(f"{job.file} has no column to predict {y.name!r} from")

    advice = []
    if inlier_fraction is None:
        fit = job.fit(RobustRegression(0.2 if contamination is None else contamination), X, y)
        intercepts, coefs, scales = [fit.intercept_], [fit.coef_], [fit.scale_]
        outliers, fitted = ~fit.inlier_mask_, fit.predict(X)
        by_row = pd.DataFrame({"fitted": fitted, "residual": y - fitted, "outlier": outliers.astype(int)})
        if outliers.sum() == trimmed_count(len(X), fit.contamination) > 0:
            advice = [
                f"That is all that --contamination {fit.contamination:g} allows: raise it if more may exist."
            ]
    else:
        fit = job.fit(ListRegression(inlier_fraction), X, y)
        intercepts, coefs, scales, outliers = fit.intercepts_, fit.coefs_, fit.scales_, fit.labels_ < 0
        by_row = pd.DataFrame(y.to_numpy()[:, None] - fit.predict_all(X), X.index).add_prefix("residual_")
        by_row.insert(0, "fit", fit.labels_)

    fits = [
        {"intercept": float(b), "coefficients": dict(zip(X, map(float, row), strict=True)), "scale": float(s)}
        for b, row, s in zip(intercepts, coefs, scales, strict=True)
    ]
    shown = tabulated(np.c_[intercepts, coefs, scales], ["(intercept)", *X, "(noise scale)"], "fit")
    lines = X.index[outliers].tolist()
    record = {"target": y.name, "fits": fits, "outlier_lines": lines}
    job.finish(fit, (X, y), by_row, record, [f"{y.name}, from {len(X)} rows", shown, listed(lines), *advice])
