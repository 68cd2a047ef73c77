# Serves grpreg.py. Loading, fitting and writing are separate steps, so that only the fit is timed.
library(grpreg)
input <- file("stdin", "r")
done <- function() {
  cat("done\n")
  flush(stdout())
}

while (length(line <- readLines(input, 1))) {
  words <- strsplit(line, "\t")[[1]]
  setwd(words[1])
  data <- sapply(dir(), function(name) readBin(name, "double", file.size(name) / 8), simplify = FALSE)
  arguments <- list(
    X = quote(X), y = data$y, group = data$groups + 1, lambda = data$alphas,
    penalty = words[3], family = words[4], gamma = 3
  )
  if (!is.null(data$folds)) arguments$fold <- data$folds + 1
  X <- matrix(data$X, length(data$y))
  rm(data)
  invisible(gc())
  done()

  readLines(input, 1)
  result <- do.call(words[2], arguments)
  done()

  readLines(input, 1)
  fit <- if (inherits(result, "cv.grpreg")) result$fit else result
  answer <- list(
    alphas = result$lambda, beta = fit$beta[, seq_along(result$lambda)],
    errors = result[["cve"]], standard_errors = result[["cvse"]]
  )
  for (name in names(answer)) writeBin(as.double(answer[[name]]), paste0(name, ".out"))
  done()
}
