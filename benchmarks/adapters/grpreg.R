# words: the function, the penalty and the family.
library(grpreg)

prepare <- function(data, words) {
  arguments <- list(
    X = quote(data$X), y = data$y, group = data$groups + 1, penalty = words[2], family = words[3], gamma = 3
  )
  arguments$lambda <- data$alphas
  if (!is.null(data$folds)) arguments$fold <- data$folds + 1
  function() do.call(words[1], arguments)
}

answer <- function(result) {
  fit <- if (inherits(result, "cv.grpreg")) result$fit else result
  list(
    alphas = result$lambda, beta = fit$beta[, seq_along(result$lambda)],
    errors = result[["cve"]], standard_errors = result[["cvse"]]
  )
}
