// npm install && refimpl check --cmd "node jstat.js"
const { jStat } = require("jstat");
const { name, version } = require("jstat/package.json");
const { serve, Unsupported } = require("./serve");

function lm({ X, y }) {
  if (X[0].length === 0) throw new Unsupported("it needs a predictor");
  const fit = jStat.models.ols(y, X.map((row) => [1, ...row]));
  return {
    coef: fit.coef, df_residual: fit.df_resid, df_model: fit.df_model,
    fitted: fit.predict, residuals: fit.resid, rss: fit.SSR, sigma: fit.t.sigmaHat,
    se: fit.t.se, statistic: fit.t.t, p_value: fit.t.p, conf_int: fit.t.interval95,
    r_squared: fit.R2, adj_r_squared: fit.adjust_R2,
    f_statistic: fit.f.F_statistic, f_p_value: fit.f.pvalue,
  };
}

function cor({ x, y, method }) {
  if (method === "spearman") return { r: jStat.spearmancoeff(x, y) };
  return { r: jStat.corrcoeff(x, y), cov: jStat.covariance(x, y) };
}

function anova({ y, group }) {
  if (y.length !== group.length) throw new Unsupported("it takes samples, so lengths cannot differ");
  const samples = [...new Set(group)].map((level) => y.filter((_, i) => group[i] === level));
  return { f_statistic: jStat.anovafscore(...samples), p_value: jStat.anovaftest(...samples) };
}

// It regresses each predictor on the others, which takes too long on larger problems.
const limits = { max_predictors: 40, max_rows: 50000 };
serve({ name, version, ...limits, models: { lm: [], cor: ["method"], anova: [] } }, { lm, cor, anova });
