# Makes completed.csv, pooled_by_r.csv and wald_by_r.csv. Run it in this folder (mice 3.19).
suppressMessages({library(mice); library(survival)})
set.seed(1)
n <- 80
d <- data.frame(x = round(rnorm(n), 2), g = factor(sample(c("a", "b", "c"), n, TRUE)))
d$y <- round(d$x + (d$g == "c") + rnorm(n), 2)
d$died <- rbinom(n, 1, plogis(0.7 * d$x + 0.5))
d$time <- rank(rexp(n, exp(0.5 * d$x)))
d$x[sample(n, 20)] <- NA
d$g[sample(n, 20)] <- NA
tables <- mice(d, m = 5, printFlag = FALSE)
write.csv(complete(tables, "long")[c(".imp", names(d))], "completed.csv", row.names = FALSE, quote = FALSE)

exact <- glm.control(epsilon = 1e-14)
# glm reports the covariance of its last step but one, so restart it at the optimum.
logistic <- function(f) glm(f, binomial, start = coef(glm(f, binomial, control = exact)))
fits <- list(
  linear = with(tables, lm(y ~ g + x)),
  logistic = with(tables, logistic(died ~ g + x)),
  cox = with(tables, coxph(Surv(time, died) ~ g + x, eps = 1e-11))
)
pooled <- do.call(rbind, lapply(names(fits), function(model) {
  result <- pool(fits[[model]])
  s <- summary(result, conf.int = TRUE)
  data.frame(model, term = s$term, estimate = s$estimate, std_error = s$std.error, df = s$df,
             statistic = s$statistic, p_value = s$p.value, ci_low = s$conf.low,
             ci_high = s$conf.high, fmi = result$pooled$fmi)
}))
write.csv(pooled, "pooled_by_r.csv", row.names = FALSE)

wald <- do.call(rbind, lapply(c(n - 4, Inf), function(df_complete) {
  without <- with(tables, lm(y ~ x))
  result <- if (is.finite(df_complete)) D1(fits$linear, without)$result else
    mitml::testModels(fits$linear$analyses, without$analyses, method = "D1")$test
  setNames(data.frame(df_complete, result),
           c("df_complete", "statistic", "df_num", "df_den", "p_value", "riv"))
}))
write.csv(wald, "wald_by_r.csv", row.names = FALSE)
