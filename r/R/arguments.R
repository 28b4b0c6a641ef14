# Checks of arguments, and the conditions that a status becomes.

fail <- function(status, message, record = NULL) {
  kind <- switch(as.character(status), "2" = "refused", "75" = "stopped", "failed")
  classes <- paste0("distcompute_", c(kind, "error"))
  stop(errorCondition(message, status = status, record = record, class = classes))
}

refuse <- function(...) {
  fail(2L, paste0(...))
}

is_number <- function(value) {
  is.numeric(value) && length(value) == 1 && is.finite(value)
}

has_names <- function(value) {
  !is.null(names(value)) && all(nzchar(names(value)))
}

whole <- function(value, name, least, most = .Machine$integer.max) {
  if (!is_number(value) || value != round(value) || value < least || value > most) {
    refuse(name, " must be a whole number from ", least, " to ", most)
  }
  as.double(value)
}

positive <- function(value, name) {
  if (!is_number(value) || value <= 0) refuse(name, " must be a number above 0")
  as.double(value)
}

# The header's constant for a choice.
index_of <- function(value, name, choices) {
  if (length(value) != 1 || !value %in% choices) {
    refuse(name, " must be one of ", toString(dQuote(choices, FALSE)))
  }
  match(value, choices) - 1L
}

# A vector becomes one column.
real_matrix <- function(value, name) {
  numeric <- if (is.data.frame(value)) all(vapply(value, is.numeric, NA)) else is.numeric(value)
  if (!numeric || length(dim(value)) > 2) refuse(name, " must be a matrix or data frame of numbers")
  value <- as.matrix(value)
  if (!is.double(value)) storage.mode(value) <- "double"
  value
}

for_each_body <- function(value, name, count) {
  if (!is.numeric(value) || !length(value) %in% c(1, count)) {
    refuse(name, " must be a number, or one for each of the ", count, " bodies")
  }
  as.double(value)
}

# Numbers keep all their digits, and get no more than they need for that. ~/ is the home folder.
spell <- function(value) {
  if (!is.numeric(value)) {
    text <- as.character(value)
    return(ifelse(startsWith(text, "~/"), path.expand(text), text))
  }
  short <- sprintf("%.15g", value)
  ifelse(as.double(short) == value, short, sprintf("%.17g", value))
}

argument_words <- function(name, value) {
  if (is.null(value)) return(NULL)
  if (is.list(value)) return(unlist(lapply(value, argument_words, name = name)))
  if (!is.atomic(value) || anyNA(value)) {
    refuse(if (nzchar(name)) name else "an argument", " must be text or numbers, without NA")
  }
  if (nzchar(name)) option_word(name, value) else spell(value)
}

option_word <- function(name, value) {
  option <- paste0("--", chartr("_", "-", name))
  if (isTRUE(value)) return(option)
  if (isFALSE(value)) return(NULL)
  labels <- if (name %in% c("start", "bounds") && !is.null(names(value))) paste0(names(value), "=")
  paste0(option, "=", paste0(labels, spell(value), collapse = ","))
}

command_line <- function(arguments) {
  names <- if (is.null(names(arguments))) character(length(arguments)) else names(arguments)
  as.character(unlist(Map(argument_words, names, arguments)))
}
