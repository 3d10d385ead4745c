# Usage: Rscript peer.R METHOD IN.csv OUT.csv SEED THREADS
# Columns named f* are factors. Prints the seconds that the fill alone took.
arguments <- commandArgs(trailingOnly = TRUE)
method <- arguments[1]
suppressMessages(library(method, character.only = TRUE))
gappy <- read.csv(arguments[2])
factors <- startsWith(names(gappy), "f")
gappy[factors] <- lapply(gappy[factors], factor)
set.seed(as.integer(arguments[4]))

seconds <- system.time(
  filled <- switch(method,
    missForest = missForest(gappy, num.threads = as.integer(arguments[5]))$ximp,
    mice = complete(mice(gappy, printFlag = FALSE))
  )
)[["elapsed"]]

write.csv(filled, arguments[3], row.names = FALSE)
cat("\n", seconds, "\n")
