// npm install && refimpl check --cmd "node simple-statistics.js"
const ss = require("simple-statistics");
const { name, version } = require("simple-statistics/package.json");
const { serve, Unsupported } = require("./serve");

function lm({ X, y, weights }) {
  if (X[0].length !== 1) throw new Unsupported("it takes exactly one predictor");
  if (X.length !== y.length) throw new Unsupported("it takes pairs, so lengths cannot differ");
  const pairs = X.map(([x], i) => [x, y[i]]);
  const fit = weights ? ss.weightedLinearRegression(pairs, weights) : ss.linearRegression(pairs);
  const line = ss.linearRegressionLine(fit);
  return {
    coef: [fit.b, fit.m],
    fitted: pairs.map(([x]) => line(x)),
    r_squared: weights ? undefined : ss.rSquared(pairs, line), // rSquared takes no weights
  };
}

function cor({ x, y, method }) {
  if (method === "spearman") return { r: ss.sampleRankCorrelation(x, y) };
  return { r: ss.sampleCorrelation(x, y), cov: ss.sampleCovariance(x, y) };
}

serve({ name, version, max_predictors: 1, models: { lm: ["weights"], cor: ["method"] } }, { lm, cor });
