# Serves r.py. Loading, fitting and writing are separate steps, so that only the fit is timed.
# The peer's own script defines prepare(data, words), which gives the call to time, and answer(result).
source(commandArgs(trailingOnly = TRUE))
input <- file("stdin", "r")
done <- function() {
  cat("done\n")
  flush(stdout())
}

while (length(line <- readLines(input, 1))) {
  words <- strsplit(line, "\t")[[1]]
  setwd(words[1])
  data <- sapply(dir(), function(name) readBin(name, "double", file.size(name) / 8), simplify = FALSE)
  if (!is.null(data[["X"]])) dim(data$X) <- c(data$rows, length(data$X) / data$rows)
  if (length(data$y) > data$rows) dim(data$y) <- c(data$rows, length(data$y) / data$rows)
  fit <- prepare(data, words[-1])
  invisible(gc())
  done()

  readLines(input, 1)
  result <- suppressWarnings(fit())
  done()

  readLines(input, 1)
  parts <- answer(result)
  for (name in names(parts)) writeBin(as.double(parts[[name]]), paste0(name, ".out"))
  done()
}
