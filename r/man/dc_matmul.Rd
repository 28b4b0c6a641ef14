\name{dc_matmul}
\alias{dc_matmul}
\title{A Matrix Product}
\description{The product of two matrices, in double precision.}
\usage{dc_matmul(a, b, context = NULL)}
\arguments{
  \item{a, b}{Matrices or data frames of numbers. A vector is one column.}
  \item{context}{See \code{\link{dc_context}}.}
}
\value{A matrix, with the row names of \code{a} and the column names of \code{b}.}
\examples{dc_matmul(matrix(1:6, 2), matrix(1:12, 3))}
