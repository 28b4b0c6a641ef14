\name{dc_gravity}
\alias{dc_gravity}
\title{Gravity Between Bodies}
\description{The pull of all bodies on each, by the direct sum or by a tree.}
\usage{
dc_gravity(mass, position, softening = 0, G = 1, method = "auto", theta = 0.5,
           precision = "auto", context = NULL)
}
\arguments{
  \item{mass, softening}{A number, or one for each body. The softening is Plummer's length.}
  \item{position}{A matrix or data frame with 3 columns, and a row for each body.}
  \item{G}{The constant of gravity.}
  \item{method}{\code{"auto"}, \code{"direct"} or \code{"tree"}.}
  \item{theta}{The tree's opening angle.}
  \item{precision}{Of the pairs: \code{"auto"}, \code{"single"} or \code{"double"}.}
  \item{context}{See \code{\link{dc_context}}.}
}
\value{A list of \code{acceleration}, shaped as \code{position}, and \code{potential} per unit mass.}
\examples{dc_gravity(c(1, 2), rbind(c(0, 0, 0), c(3, 0, 0)))}
