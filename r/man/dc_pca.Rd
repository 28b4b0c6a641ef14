\name{dc_pca}
\alias{dc_pca}
\title{Principal Components}
\description{The first principal components of a table.}
\usage{dc_pca(table, components, standardize = FALSE, context = NULL)}
\arguments{
  \item{table}{A matrix or data frame of finite numbers, with a row for each sample.}
  \item{components}{How many to find.}
  \item{standardize}{Whether to divide each column by its standard deviation.}
  \item{context}{See \code{\link{dc_context}}.}
}
\value{A list of \code{components}, \code{variances}, \code{variance_ratios}, \code{mean},
\code{scale} and \code{scores}. The first and the last have a column for each component, as
\code{rotation} and \code{x} of \code{\link[stats]{prcomp}} have, but may differ in sign.}
\examples{dc_pca(iris[1:4], 2, standardize = TRUE)$components}
