library(MASS)
set.seed(1)
g <- gl(3, 30)
x <- matrix(rnorm(270), 90) + as.integer(g)

# MASS is asked a second time about each of these, and must then draw the same subsets.
set.seed(2); lda(x, g, method = "mve", tol = 1e-25)
set.seed(2); lda(x + cbind(1e6 * (g == 3), 0, 0), g, method = "mve")
set.seed(2); lda(x, factor(g, 1:4), prior = rep(0.25, 4), method = "mve")

log <- log10
d <- data.frame(año = x[, 1], z = x[, 2], color = c("añil", "rojo"), clase = g)
lda(clase ~ log(z + 9), d)

Sys.setlocale("LC_ALL", "C")
fit <- lda(clase ~ ., d)
predict(fit, d)
lda(clase ~ ifelse(color == "añil", z, 2 * z), d)
lda(d$clase ~ d[[1]] + d$color)

# As read from a UTF-8 file in this locale.
names(d)[1] <- rawToChar(as.raw(c(0x61, 0xc3, 0xb1, 0x6f)))
levels(d$clase)[1] <- names(d)[1]
fit <- lda(clase ~ ., d)
predict(fit, d)
qda(d[1:2], d$clase, CV = TRUE)
