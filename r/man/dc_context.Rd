\name{dc_context}
\alias{dc_context}
\alias{dc_close}
\title{Choose the Device and the Limits}
\description{A context holds the device, the threads and the caps on memory of the calls that get
it. Calls without one share a context with the defaults.}
\usage{
dc_context(device = "auto", threads = 0, memory = 0, gpu_memory = 0, card = NULL)
dc_close(context)
}
\arguments{
  \item{device}{\code{"auto"}, \code{"cpu"} or \code{"gpu"}.}
  \item{threads}{Their number, or 0 for all cores.}
  \item{memory, gpu_memory}{Caps in bytes on what a call takes beside R's arrays, or 0 for none.}
  \item{card}{The index of a GPU, from 0.}
  \item{context}{A context, or \code{NULL} for the shared one.}
}
\value{A context. \code{dc_close} frees it at once; else the garbage collector does.}
\section{Errors}{An error of a call has the class \code{distcompute_error}, and one of
\code{distcompute_refused}, \code{distcompute_failed} and \code{distcompute_stopped}. It holds the
\code{status}, and the \code{record} of a command. The library's messages count rows from 0.}
\examples{
context <- dc_context(device = "cpu", threads = 2)
dc_matmul(diag(2), 1:2, context = context)
dc_close(context)
}
