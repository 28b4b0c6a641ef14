\name{dc_fit}
\alias{dc_fit}
\title{Fit a Formula}
\description{Runs the \code{fit} command, which finds the parameters that suit the data best.}
\usage{dc_fit(formula, data, start, ..., context = NULL)}
\arguments{
  \item{formula}{As for \code{\link[stats]{nls}}, or a string. distcompute works it out, so it sees
  neither R's functions nor its variables, but knows \code{pmin}, \code{pmax}, \code{ifelse} and
  \code{I} beside its own. Without a left side it is a loss, whose sum is minimised.}
  \item{data}{The name of a file; or a data frame, list or matrix, whose columns of numbers go
  through a temporary file.}
  \item{start}{The parameters' first values, with their names.}
  \item{...}{More arguments as for \code{\link{dc_run}}, such as \code{sigma = "error"},
  \code{bounds = c(k = "0:1")}, \code{drop_missing = TRUE},
  or \code{"R=8.314"} for a fixed number.}
  \item{context}{See \code{\link{dc_context}}.}
}
\value{The command's results as a list, with the named vectors \code{parameters} and \code{errors},
and the whole \code{record}. \code{coef} gives the parameters too.}
\examples{dc_fit(rate ~ top * conc / (k + conc), Puromycin, c(top = 200, k = 0.1))$parameters}
