# words: the function and the family. With alphas, the path has no early end.
suppressMessages(library(glmnet))

prepare <- function(data, words) {
  if (is.null(data[["X"]])) {
    data$X <- sparseMatrix(i = data$indices + 1, p = data$indptr, x = data$entries, dims = c(data$rows, length(data$indptr) - 1))
  }
  arguments <- list(x = quote(data$X), y = data$y, family = words[2], type.multinomial = "grouped")
  arguments$lambda <- data$alphas
  if (!is.null(data$folds)) arguments$foldid <- data$folds + 1
  function() do.call(words[1], arguments)
}

answer <- function(result) {
  if (inherits(result, "cv.glmnet")) {
    return(list(alphas = result$lambda, errors = result$cvm, standard_errors = result$cvsd))
  }
  each <- coef(result)
  list(alphas = result$lambda, beta = do.call(rbind, lapply(if (is.list(each)) each else list(each), as.matrix)))
}
