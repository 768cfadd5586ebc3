# Evaluates each published result in R: as it was typed, and without R's shortcuts.
# Usage: Rscript published.R GOLDEN_DIR OUTPUT_DIR
# Results on the data in REFIMPL_OUTSIDE_DATA are written only if that folder exists.

arguments <- commandArgs(trailingOnly = TRUE)
home <- arguments[1]
output <- arguments[2]
dir.create(output, recursive = TRUE, showWarnings = FALSE)
for (name in c("json", "cases", "convergence", "careful")) source(file.path(home, "scripts", paste0(name, ".R")))
suppressMessages(library(BMA))

OUTSIDE <- data.frame(
  row.names = c("run10", "father_son", "ravens", "gadata", "movies03RT"),
  source = c("R package openintro 1.7.1", "R package UsingR 2.0-7", rep("GitHub swirldev/swirl_courses", 2),
             "GitHub jtleek/dataanalysis"),
  licence = c("GPL-2 or GPL-3", "GPL >= 2", "GPL-3", "GPL-3", "none stated")
)

scopes <- new.env()  # entries share their fits
evaluated <- function(entry, d, careful) {
  key <- json(c(entry[c("dataset", "subset", "call")], careful))
  if (is.null(scopes[[key]])) {
    scope <- if (careful) careful_scope(d) else list2env(list(d = d), parent = globalenv())
    scope$fit <- eval(if (careful) careful_code(entry$call) else str2lang(entry$call), scope)
    scopes[[key]] <- scope
  }
  values <- as.numeric(unlist(eval(str2lang(entry$quantity), scopes[[key]])))
  values[!is.na(values)]
}

result <- function(entry, folder) {
  d <- read.csv(file.path(folder, entry$dataset), stringsAsFactors = TRUE)
  for (name in names(entry$factor_levels)) d[[name]] <- factor(d[[name]], unlist(entry$factor_levels[[name]]))
  if (!is.null(entry$subset)) d <- d[which(eval(str2lang(entry$subset), d)), ]
  has_shortcuts <- grepl("(glm|rlm)[(]", entry$call) || !is.null(entry$ties_in_row_order)
  json(Filter(length, list(
    id = entry$id, values = numbers(evaluated(entry, d, TRUE)),
    by_default = if (has_shortcuts) numbers(evaluated(entry, d, FALSE))
  )))
}

write_results <- function(file, folder, sources) {
  entries <- jsonlite::read_json(file.path(home, "published", "printed.json"))
  names <- sub("[.]csv$", "", vapply(entries, `[[`, "", "dataset"))
  used <- intersect(rownames(sources), names)
  write_document(
    file.path(output, file),
    data = block(vapply(used, function(name) json(c(list(name = name), sources[name, ])), "")),
    results = block(suppressMessages(suppressWarnings(vapply(entries[names %in% used], result, "", folder))))
  )
}

write_results("packaged.json", file.path(home, "data"), SOURCES)
outside <- Sys.getenv("REFIMPL_OUTSIDE_DATA")
if (dir.exists(outside)) write_results("outside.json", outside, OUTSIDE)
