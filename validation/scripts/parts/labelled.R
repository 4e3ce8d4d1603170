## ---- fitting ----
fit <- MASS::lda(Species ~ ., iris)

# @knitr predicting
predict(fit, iris)
## ---- unused, eval=FALSE
stop("no chunk asks for this")
