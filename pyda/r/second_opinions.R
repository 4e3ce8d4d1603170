# Where MASS is known to go wrong, it is asked again in a way that it gets right. pyda must then
# agree with that second answer: a list of its `cause` and its `result`.

least_tol <- 1e-10

# The spread of the means along LD1, in thousands of standard deviations.
reach <- function(fit) fit$svd[1] * sqrt((length(fit$prior) - 1) / fit$N) / 1e3

# `given` holds the arguments of MASS's default method. A random fit is repeated from `seed`, and
# the caller restores the stream.
second_opinion <- function(model, given, result, seed) {
  fitter <- getExportedValue("MASS", model)
  grouping <- as.factor(given$grouping)
  counts <- table(grouping)
  cause <- if (anyNA(result$posterior)) {
    "refit"
  } else if (any(counts == 0) && !is.null(given$prior)) {
    "empty"
  } else if (model == "lda" && isTRUE(given$tol < least_tol)) {
    "tol"
  } else if (length(result$svd) %in% seq_len(sum(counts > 0) - 2) && reach(result) > 1) {
    "far"
  }
  if (is.null(cause)) return(NULL)
  if (!is.null(seed)) assign(".Random.seed", seed, globalenv())
  prior <- if (is.null(given$prior)) as.vector(counts) else given$prior
  given$prior <- prior[counts > 0] / sum(prior[counts > 0])
  given$grouping <- droplevels(grouping)
  result <- switch(cause, refit = refit_rows(fitter, given, result),
                   empty = do.call(fitter, given),
                   far = do.call(fitter, replace(given, "tol", c(given$tol, 1e-4)[1] / reach(result))),
                   tol = tryCatch(without_noise(given), error = function(error) NULL))
  if (!is.null(result)) list(cause = cause, result = result)
}

# A tiny `tol` may be there for a variable in tiny units, so the units are taken out and put back.
without_noise <- function(given) {
  # A power of two changes no digit, and so no row on the edge of a robust ellipsoid.
  unit <- 2^round(log2(spread_of(given$x)))
  given$x <- sweep(given$x, 2, unit, "/")
  fit <- do.call(MASS::lda, replace(given, "tol", least_tol))
  if (!is.null(fit$posterior)) return(fit)
  fit$means <- sweep(fit$means, 2, unit, "*")
  fit$scaling <- fit$scaling / unit
  fit
}

# Leave-one-out by refitting. Beside a NaN the finite rows can be wrong too, so a small sample
# is refitted throughout.
refit_rows <- function(fitter, given, result) {
  given$CV <- NULL
  posterior <- result$posterior[, levels(given$grouping), drop = FALSE]
  rows <- seq_len(nrow(posterior))
  for (row in if (length(rows) > 300) utils::head(which(is.na(posterior[, 1])), 300) else rows) {
    rest <- given
    present <- table(given$grouping[-row]) > 0
    rest$grouping <- droplevels(given$grouping[-row])
    rest$prior <- given$prior[present] / sum(given$prior[present])
    varies <- apply(given$x[-row, , drop = FALSE], 2, function(v) any(v != v[1]))
    rest$x <- given$x[-row, varies, drop = FALSE]
    posterior[row, ] <- tryCatch({
      refit <- stats::predict(do.call(fitter, rest), given$x[row, varies, drop = FALSE])
      replace(numeric(length(present)), present, refit$posterior)
    }, error = function(error) NaN)
  }
  list(class = colnames(posterior)[max.col(posterior, "first")], posterior = posterior)
}

# For the prediction `result` of the matrix `x` by `fit`, whose own second opinion is `second`.
second_prediction <- function(second, fit, x, options, result) {
  if (!is.null(second)) {
    fit <- second$result
    result <- do.call(stats::predict, c(list(fit, x), options))
  }
  method <- match.arg(options$method[1], c("plug-in", "predictive", "debiased"))
  prior <- if (is.null(options$prior)) fit$prior else options$prior
  rows <- which(is.finite(rowSums(x)) & (method == "predictive" | is.na(result$posterior[, 1])))
  logs <- if (length(rows)) far_log_posteriors(fit, x[rows, , drop = FALSE], method, prior)
  if (length(logs)) {
    largest <- logs[cbind(seq_along(rows), max.col(logs, "first"))]
    # Just before densities underflow to 0, they lose their digits.
    lost <- which(is.na(result$posterior[rows, 1]) | largest < -700)
    odds <- exp(logs - largest)[lost, , drop = FALSE]
    result$posterior[rows[lost], ] <- odds / rowSums(odds)
    result$class[rows[lost]] <- colnames(result$posterior)[max.col(odds, "first")]
  }
  cause <- c(second$cause, if (length(logs) && length(lost)) "logs")[1]
  if (!is.null(cause)) list(cause = cause, result = describe_classes(result))
}

# Far from every group, MASS's densities all underflow or its distances all overflow. These are
# the same rules in logarithms, from MASS's own fit, as rows by groups.
far_log_posteriors <- function(fit, x, method, prior) {
  n <- fit$counts
  p <- ncol(x)
  by_group <- function(value) do.call(cbind, lapply(seq_along(n), value))
  log_d2 <- function(z) {
    size <- pmax(rowSums(abs(z)), 1)
    2 * log(size) + log(rowSums((z / size)^2))
  }
  log_one_plus <- function(log_value) -stats::plogis(-log_value, log.p = TRUE)
  if (inherits(fit, "lda")) {
    if (method != "predictive") return(NULL)
    centre <- colSums(prior * fit$means)
    freedom <- fit$N - length(n)
    stretched <- sweep(x, 2, centre) * sqrt(fit$N / freedom)
    return(by_group(function(k) {
      d2 <- log_d2(sweep(stretched, 2, fit$means[k, ] - centre) %*% fit$scaling)
      shrink <- n[k] / (n[k] + 1)
      log(prior[k]) + p / 2 * log(shrink) -
        (freedom + 1) / 2 * log_one_plus(d2 + log(shrink / fit$N))
    }))
  }
  d2 <- by_group(function(k) log_d2(sweep(x, 2, fit$means[k, ]) %*% matrix(fit$scaling[, , k], p)))
  if (method == "predictive") {
    return(by_group(function(k) {
      log(prior[k]) - fit$ldet[k] / 2 - p / 2 * log(n[k] + 1) -
        n[k] / 2 * log_one_plus(d2[, k] - log(n[k] + 1))
    }))
  }
  if (any(d2 < log(1e300))) return(NULL)
  # Beside such distances the constants count for nothing: the nearest group takes all.
  slope <- if (method == "debiased") (n - p) / (n - 1) else 1
  d2 <- sweep(d2, 2, log(slope) + ifelse(prior > 0, 0, Inf), "+")
  log(d2 == apply(d2, 1, min))
}
