# Numbers are written here because jsonlite does not round-trip doubles.

verbatim <- function(text) structure(text, class = "json")
bracket <- function(items) paste0("[", paste(items, collapse = ","), "]")

number_text <- function(x) {
  text <- sprintf("%.17g", x)
  short <- sprintf("%.15g", x)
  whole <- is.finite(x) & x == round(x) & abs(x) < 1e15
  text[whole] <- short[whole]
  text[is.infinite(x)] <- paste0('"', x[is.infinite(x)], '"')
  text[is.na(x)] <- ifelse(is.nan(x[is.na(x)]), '"NaN"', "null")
  text
}

scalar <- function(x) verbatim(number_text(as.numeric(x)))
numbers <- function(x) if (!is.null(x)) verbatim(bracket(number_text(as.numeric(x))))
rows <- function(x) {
  verbatim(bracket(vapply(seq_len(nrow(x)), function(i) bracket(number_text(x[i, ])), "")))
}
strings <- function(x) verbatim(jsonlite::toJSON(as.character(x)))


json <- function(x, ...) {
  jsonlite::toJSON(x, auto_unbox = TRUE, json_verbatim = TRUE, null = "null", na = "null", ...)
}
data_column <- function(x) {
  values <- if (is.numeric(x)) numbers(x) else I(if (is.logical(x)) x else as.character(x))
  list(class = class(x)[1], levels = levels(x), values = values)
}

# One item on each line, so that a change shows as a short diff.
block <- function(items) paste0("[\n", paste(items, collapse = ",\n"), "\n]")
write_document <- function(path, ...) {
  fields <- c(R = json(as.character(getRversion())), ...)
  writeLines(c("{", paste0('"', names(fields), '": ', fields, collapse = ",\n"), "}"), path)
}
