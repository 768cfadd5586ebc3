// npm install && refimpl check --cmd "node ml-regression.js"
const MLR = require("ml-regression-multivariate-linear");
const { name, version } = require("ml-regression-multivariate-linear/package.json");
const { serve, Unsupported } = require("./serve");

function lm({ X, y, intercept }) {
  if (X[0].length === 0) throw new Unsupported("it needs a predictor");
  // It fits several responses at once, so y is a column; and it puts the intercept last.
  const fit = new MLR(X, y.map((value) => [value]), { intercept });
  const reorder = (terms) => (intercept ? [terms.at(-1), ...terms.slice(0, -1)] : terms);
  return {
    coef: reorder(fit.weights.flat()),
    se: reorder(fit.stdErrors),
    statistic: reorder(fit.tStats),
    sigma: fit.stdError,
    fitted: fit.predict(X).flat(),
  };
}

serve({ name, version, models: { lm: ["intercept"] } }, { lm });
