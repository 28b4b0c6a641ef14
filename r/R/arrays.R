# The calls on matrices.

dc_gravity <- function(mass, position, softening = 0,
                       G = 1, # nolint: object_name_linter.
                       method = "auto", theta = 0.5, precision = "auto", context = NULL) {
  position <- real_matrix(position, "position")
  if (ncol(position) != 3) refuse("position must have 3 columns, not ", ncol(position))
  count <- nrow(position)
  handle <- handle_of(context)
  forces <- checked(handle, .Call(
    c_gravity, handle, rep_len(for_each_body(mass, "mass", count), count), t(position),
    for_each_body(softening, "softening", count), positive(G, "G"),
    index_of(method, "method", c("auto", "direct", "tree")), positive(theta, "theta"),
    index_of(precision, "precision", c("auto", "single", "double"))
  ))
  forces$acceleration <- t(forces$acceleration)
  dimnames(forces$acceleration) <- dimnames(position)
  forces
}

dc_matmul <- function(a, b, context = NULL) {
  a <- real_matrix(a, "a")
  b <- real_matrix(b, "b")
  if (ncol(a) != nrow(b)) {
    refuse("a has ", ncol(a), " columns, and b ", nrow(b), " rows; they must match")
  }
  handle <- handle_of(context)
  product <- checked(handle, .Call(c_matmul, handle, a, b))$product
  rownames(product) <- rownames(a)
  colnames(product) <- colnames(b)
  product
}

dc_pca <- function(table, components, standardize = FALSE, context = NULL) {
  table <- real_matrix(table, "table")
  if (nrow(table) < 2 || ncol(table) < 1) refuse("table must have two rows and a column, or more")
  count <- whole(components, "components", 1, min(dim(table)))
  if (!isTRUE(standardize) && !isFALSE(standardize)) refuse("standardize must be TRUE or FALSE")
  handle <- handle_of(context)
  model <- checked(handle, .Call(c_pca, handle, t(table), count, standardize))
  model$scores <- t(model$scores)
  labels <- paste0("PC", seq_len(count))
  dimnames(model$components) <- list(colnames(table), labels)
  dimnames(model$scores) <- list(rownames(table), labels)
  names(model$mean) <- names(model$scale) <- colnames(table)
  model
}
