"""DuckDB's regression aggregates over the protocol: `refimpl check --cmd "python adapter.py"`.

It needs only the database's driver, so it is a pattern for any SQL engine.
"""

import json
import math
import sys

import duckdb

HELLO = {
    "name": "DuckDB",
    "version": duckdb.__version__,
    "max_predictors": 1,
    "models": {"lm": [], "cor": []},
}
# The aggregates take the response first.
SELECT = {
    "lm": "[regr_intercept(y, x), regr_slope(y, x)] AS coef, regr_r2(y, x) AS r_squared",
    "cor": "corr(y, x) AS r, covar_samp(y, x) AS cov",
}
# As text, the numbers arrive unrounded, and "NaN" and "Inf" with them.
PAIRS = "SELECT unnest($x::JSON::DOUBLE[]) AS x, unnest($y::JSON::DOUBLE[]) AS y"


def write(value):
    if isinstance(value, list):
        return [write(item) for item in value]
    if value is None or math.isfinite(value):
        return value  # NULL is NA
    return "NaN" if math.isnan(value) else "Inf" if value > 0 else "-Inf"


def answer(database, model, args):
    if model == "lm" and len(args["X"][0]) != 1:
        return {"unsupported": "the aggregates take exactly one predictor"}
    x, y = [row[0] for row in args["X"]] if model == "lm" else args["x"], args["y"]
    if len(x) != len(y):
        return {"unsupported": "the columns of a table cannot differ in length"}
    try:
        query = f"SELECT {SELECT[model]} FROM ({PAIRS})"
        row = database.execute(query, {"x": json.dumps(x), "y": json.dumps(y)}).fetchone()
    except duckdb.Error as error:
        return {"error": str(error)}
    return {"values": {column[0]: write(row[i]) for i, column in enumerate(database.description)}}


if __name__ == "__main__":
    # One thread adds the rows in one order, so that every run gives the same digits.
    database = duckdb.connect(config={"threads": 1})
    for request in map(json.loads, sys.stdin):
        model = request["model"]
        reply = HELLO if model == "hello" else answer(database, model, request["args"])
        print(json.dumps({"id": request["id"], **reply}), flush=True)
