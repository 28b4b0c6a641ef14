\name{dc_run}
\alias{dc_run}
\title{Run a Command}
\description{Runs a command of the distcompute program inside this process.}
\usage{dc_run(..., context = NULL)}
\arguments{
  \item{...}{The command, and its arguments. One with a name is an option: \code{max_evaluations = 9}
  is \code{--max-evaluations 9}. A flag is \code{TRUE}, a vector is joined by commas, and a list
  repeats the option.}
  \item{context}{See \code{\link{dc_context}}.}
}
\value{The command's record, as a list. Its \code{result} has the results.}
\examples{dc_run("forces", "plummer:1000", softening = 0.01)$result}
