# Each call against R's own arithmetic, and each kind of wrong argument.
library(distcompute)
set.seed(1)

near <- function(found, wanted, tolerance = 1e-12) {
  stopifnot(all.equal(found, wanted, tolerance = tolerance))
}

raises <- function(call, text, class = "distcompute_refused") {
  caught <- tryCatch(call, condition = identity)
  if (!inherits(caught, class) || !grepl(text, conditionMessage(caught), fixed = TRUE)) {
    stop("no ", class, " with '", text, "', but ", toString(caught))
  }
  invisible(caught)
}

# Products.
a <- matrix(rnorm(35), 5, dimnames = list(letters[1:5], NULL))
b <- matrix(1:21, 7)
near(dc_matmul(a, b), a %*% b)
near(dc_matmul(a, 1:7), a %*% 1:7)
near(dc_matmul(a[, 0], b[0, ]), a[, 0] %*% b[0, ])
stopifnot(dim(dc_matmul(a[0, ], b)) == c(0, 3), is.na(dc_matmul(NA_integer_, 1)))
raises(dc_matmul(a, a), "a has 7 columns, and b 5 rows")
for (wrong in list("1", NULL, 1i, iris, factor(1), array(0, c(1, 1, 1)), sum)) {
  raises(dc_matmul(wrong, 1), "a must be a matrix")
}

# Gravity. A pair takes the larger of its two softenings.
position <- matrix(rnorm(600), 200)
mass <- runif(200)
for (softening in list(0.1, runif(200))) {
  each <- rep_len(softening, 200)
  inverse <- 1 / sqrt(unname(as.matrix(dist(position)))^2 + outer(each, each, pmax)^2)
  diag(inverse) <- 0
  pull <- 3 * (inverse^3 %*% (mass * position) - drop(inverse^3 %*% mass) * position)
  forces <- dc_gravity(mass, position, softening, G = 3)
  near(forces, list(acceleration = pull, potential = -3 * drop(inverse %*% mass)))
}
rough <- dc_gravity(mass, position, softening, G = 3, precision = "single")
near(rough, forces, 1e-5)
stopifnot(!identical(rough, forces), dim(dc_gravity(1, position[0, ])$acceleration) == c(0, 3))
raises(dc_gravity(1:2, position), "one for each of the 200 bodies")
raises(dc_gravity(1, position, softening = numeric()), "softening must be")
raises(dc_gravity(1, a), "3 columns, not 7")
raises(dc_gravity(1, position, G = 0), "G must be")
raises(dc_gravity(1, position, method = "fast"), "\"direct\", \"tree\"")
raises(dc_gravity(NA_real_, position), "mass")

# Principal components.
for (standardize in c(FALSE, TRUE)) {
  model <- dc_pca(USArrests, 3, standardize)
  wanted <- prcomp(USArrests, scale. = standardize, rank. = 3)
  signs <- sign(colSums(model$components * wanted$rotation))
  near(sweep(model$components, 2, signs, "*"), wanted$rotation, 1e-10)
  near(sweep(model$scores, 2, signs, "*"), wanted$x, 1e-10)
  near(model$variances, wanted$sdev[1:3]^2)
  near(model$variance_ratios, proportions(wanted$sdev^2)[1:3])
  near(model$mean, wanted$center)
}
near(model$scale, wanted$scale)
for (wrong in list(0, 5, 1.5, NA, 1:2, 1e10)) raises(dc_pca(USArrests, wrong), "from 1 to 4")
raises(dc_pca(USArrests, 1, NA), "TRUE or FALSE")
raises(dc_pca(airquality, 1), "table")

# Fits. Puromycin has a factor, iris dots in its names, and airquality missing values.
same_fit <- function(formula, data, start, ...) {
  fit <- dc_fit(formula, data, start, ...)
  wanted <- nls(formula, data, start, nls.control(tol = 1e-7))
  near(coef(fit), coef(wanted), 1e-6)
  near(fit$errors, sqrt(diag(vcov(wanted))), 1e-5)
  near(fit$rss, deviance(wanted), 1e-10)
}
same_fit(rate ~ top * conc / (k + conc), Puromycin, c(top = 200, k = 0.1))
same_fit(Petal.Width ~ a * Petal.Length^b / 1.5, iris, list(a = 1, b = 1))
suppressWarnings(
  same_fit(Ozone ~ a * exp(-k * Wind), airquality, c(a = 100, k = 0.1), drop_missing = TRUE)
)
same_fit(mpg ~ a + b * pmax(wt, 3) * ifelse(am > 0, I(hp + 1), 90), mtcars, c(a = 30, b = 1))
raises(dc_fit(mpg ~ a * max(wt, 3), mtcars, c(a = 1)), "use pmax")
x <- rnorm(50)
near(dc_fit(~ (`x, cm` - m)^2, list(`x, cm` = x), c(m = 1))$parameters, c(m = mean(x)), 1e-8)
stopifnot(is.nan(suppressWarnings(dc_fit(~ abs(x - m), cbind(x = x[-1]), c(m = 1)))$errors))
file <- tempfile("na\u00efve table", fileext = ".csv")
write.csv(cars, file, row.names = FALSE)
fit <- dc_fit("dist = s*a*speed", file, c(a = 1), "s=2")
near(2 * fit$parameters[["a"]], coef(lm(dist ~ 0 + speed, cars))[[1]], 1e-8)
bounded <- suppressWarnings(dc_fit(dist ~ a * speed, cars, c(a = 1), bounds = c(a = "0:2")))
near(bounded$parameters, c(a = 2))
raises(dc_fit(Ozone ~ a * Wind, airquality, c(a = 1)), "missing")
raises(dc_fit(dist ~ a * sped, cars, c(a = 1)), "sped")
raises(dc_fit(dist ~ a * speed, cars, 1), "start must be")
raises(dc_fit(3, cars, c(a = 1)), "formula must be")
raises(dc_fit(y ~ a * x, list(x = 1:3, y = 1:2), c(a = 1)), "of one length")
raises(dc_fit(dist ~ a * b * speed, cars, c(a = 1, b = 1)), "apart", "distcompute_failed")
stopifnot(length(Sys.glob(file.path(tempdir(), "data*"))) == 0)

# Commands.
near(dc_run("reduce", file, columns = "dist", verify = FALSE)$result$sum, sum(cars$dist))
stopifnot(identical(dc_run("forces", "plummer:9", G = 4 / 3)$options$G, 4 / 3))
stopifnot(raises(dc_run("reduce", "absent.csv"), "absent.csv")$record$command == "reduce")
raises(dc_run("reduce", "~/absent.csv"), path.expand("~/absent.csv"))
stopifnot(length(capture.output(print(fit))) < 40)
raises(dc_run(), "must be a command")
raises(dc_run("reduce", NA), "without NA")
raises(dc_run("forces", "plummer:9", G = 1e-9), "far from bound", "warning")

# Contexts.
context <- suppressWarnings(dc_context("cpu", threads = 3))
stopifnot(suppressWarnings(dc_run("reduce", file, context = context))$threads == 3)
raises(dc_matmul(1, 1, unserialize(serialize(context, NULL))), "another process", "error")

# A child of a fork must not wait for the parent's threads.
many <- matrix(rnorm(9000), ncol = 3)
forces <- suppressWarnings(dc_gravity(1, many, context = context))
child <- parallel::mcparallel(suppressWarnings(dc_gravity(1, many, context = context)))
answer <- parallel::mccollect(child, wait = FALSE, timeout = 30)
if (is.null(answer)) tools::pskill(child$pid, tools::SIGKILL)
near(answer[[1]], forces)

dc_close(context)
dc_close(context)
raises(dc_matmul(1, 1, context), "closed", "error")
raises(dc_matmul(1, 1, "cpu"), "dc_context()")
raises(dc_context(card = 77), "no card 77")
raises(dc_context(threads = -1), "threads must be")
dc_close(NULL)
near(dc_matmul(2, 3), matrix(6))
