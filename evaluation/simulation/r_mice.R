# Usage: Rscript r_mice.R STUDIES.csv FILLS.bin M METHOD
# Imputes each study with mice and writes the fills as doubles, imputation after imputation.
suppressMessages(library(mice))
arguments <- commandArgs(trailingOnly = TRUE)
studies <- read.csv(arguments[1], stringsAsFactors = TRUE, na.strings = "")
output <- file(arguments[2], "wb")
method <- if (arguments[4] == "default") NULL else arguments[4]
set.seed(0)

for (study in split(studies[-1], studies$study)) {
  if ("time" %in% names(study)) {
    # mice's own nelsonaalen() gives NA where two times nearly tie.
    curve <- survival::survfit(survival::Surv(time, y) ~ 1, study, timefix = FALSE)
    study$time <- curve$cumhaz[findInterval(study$time, curve$time)]
  }
  if (all(study$y %in% c(0, 1, NA))) study$y <- factor(study$y)
  # Only one column has gaps, so one round is exact.
  result <- mice(study, m = as.integer(arguments[3]), maxit = 1, method = method, printFlag = FALSE)
  for (fills in result$imp[[which(result$nmis > 0)]]) {
    writeBin(if (is.factor(fills)) as.numeric(fills) - 1 else fills, output)
  }
}
close(output)
