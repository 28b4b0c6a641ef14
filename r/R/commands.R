# The calls that run a command.

dc_run <- function(..., context = NULL) {
  words <- command_line(list(...))
  if (length(words) == 0) refuse("the first argument must be a command")
  handle <- handle_of(context)
  done <- .Call(c_run, handle, words)
  record <- if (!is.null(done$record)) jsonlite::parse_json(done$record, simplifyVector = TRUE)
  check_status(handle, done$status, record)
  structure(record, class = c("distcompute_record", "list"))
}

# The whole record would fill many screens.
print.distcompute_record <- function(x, ...) {
  cat("The record of ", x$command, ", whose result is:\n", sep = "")
  utils::str(x$result, no.list = TRUE)
  invisible(x)
}

dc_fit <- function(formula, data, start, ..., context = NULL) {
  start <- unlist(start)
  if (!is.numeric(start) || !all(is.finite(start)) || !has_names(start)) {
    refuse("start must be numbers with names, as in c(a = 1, b = 0)")
  }
  text <- formula_text(formula)
  is_file <- is.character(data) && length(data) == 1
  path <- if (is_file) data else tempfile("data", fileext = ".csv")
  if (!is_file) {
    on.exit(unlink(path))
    write_numbers(data, path)
  }
  record <- dc_run("fit", text, path, ..., start = start, header = !is_file, context = context)
  fit <- record$result
  # The record spells an error that does not exist as "nan".
  for (part in intersect(c("parameters", "errors"), names(fit))) {
    fit[[part]] <- vapply(fit[[part]], as.double, 0)
  }
  c(fit, list(coefficients = fit$parameters, record = record))
}

formula_text <- function(formula) {
  if (is.character(formula) && length(formula) == 1) return(formula)
  if (!inherits(formula, "formula")) refuse("formula must be one string, or as in y ~ a + b * x")
  parts <- lapply(as.list(formula)[-1], translate)
  sides <- vapply(parts, deparse1, "", backtick = TRUE, control = "digits17")
  # A name with a dot needs backticks there, though not in R.
  dotted <- "`[^`]*`(*SKIP)(*FAIL)|(?<![\\w.])([A-Za-z]\\w*\\.[\\w.]*)"
  gsub(dotted, "`\\1`", paste(sides, collapse = " = "), perl = TRUE)
}

# Respells the functions that distcompute calls otherwise. Its min and max work row by row.
translate <- function(part) {
  if (!is.call(part)) return(part)
  name <- deparse1(part[[1]])
  if (name %in% c("min", "max")) {
    refuse(sprintf("a formula cannot take %s() over all rows; for each row, use p%1$s()", name))
  }
  others <- c(pmin = "min", pmax = "max", ifelse = "where", I = "(")
  head <- if (name %in% names(others)) as.name(others[[name]]) else part[[1]]
  as.call(c(head, lapply(as.list(part)[-1], translate)))
}

# Writes the columns of numbers as CSV, with all their digits.
write_numbers <- function(data, path) {
  if (is.matrix(data)) data <- as.data.frame(data)
  if (!is.list(data)) refuse("data must be a data frame, a list, a matrix or the name of a file")
  columns <- Filter(function(column) is.numeric(column) && NCOL(column) == 1, as.list(data))
  if (length(unique(lengths(columns))) != 1 || !has_names(columns)) {
    refuse("data must have columns of numbers, with names and of one length")
  }
  header <- paste0("\"", gsub("\"", "\"\"", names(columns)), "\"", collapse = ",")
  cells <- lapply(unname(columns), function(column) sprintf("%.17g", as.double(column)))
  writeLines(c(header, do.call(paste, c(cells, sep = ","))), path)
}
