# The multivariate normal density.

mvn_case <- function(id, source, columns, d = load_data(source$name)) {
  x <- as.matrix(d[columns])
  at <- x[seq(1, nrow(x), length.out = 8), , drop = FALSE]
  density <- function(log) numbers(mvtnorm::dmvnorm(at, colMeans(x), cov(x), log = log))
  write_case(id, "mvn", "mvtnorm::dmvnorm(y, colMeans(d), cov(d))", source,
             args = list(y = rows(at), mean = numbers(colMeans(x)), sigma = rows(cov(x))),
             values = list(log_density = density(TRUE), density = density(FALSE)))
}

mvn_case("galton", credit("galton"), 1:2)
mvn_case("iris", credit("iris"), 1:4)
mvn_case("boston", credit("boston"), 1:14)
mvn_case("one-variable", MADE_UP, "y", EDGE)
