# Contexts, and the way of each call through one.

shared <- new.env()

dc_context <- function(device = "auto", threads = 0, memory = 0, gpu_memory = 0, card = NULL) {
  made <- .Call(
    c_create, index_of(device, "device", c("auto", "cpu", "gpu")), whole(threads, "threads", 0),
    whole(memory, "memory", 0, 2^53), whole(gpu_memory, "gpu_memory", 0, 2^53),
    if (!is.null(card)) whole(card, "card", 0)
  )
  check_status(made$handle, made$status)
  structure(list(handle = made$handle), class = "distcompute_context")
}

dc_close <- function(context) {
  if (is.null(context)) {
    context <- shared$context
    shared$context <- NULL
  }
  if (!is.null(context)) .Call(c_destroy, handle_of(context))
  invisible()
}

handle_of <- function(context) {
  if (is.null(context)) {
    if (is.null(shared$context)) shared$context <- dc_context()
    context <- shared$context
  }
  if (!inherits(context, "distcompute_context")) refuse("context must come from dc_context()")
  context$handle
}

check_status <- function(handle, status, record = NULL) {
  if (status != 0) fail(status, .Call(c_message, handle), record)
  for (line in strsplit(.Call(c_warnings, handle), "\n", fixed = TRUE, useBytes = TRUE)[[1]]) {
    warning(line, call. = FALSE)
  }
}

# The parts of a call's result after its status.
checked <- function(handle, result) {
  check_status(handle, result$status)
  result[-1]
}
