# What a check and the bridge share: MASS's results and formulas, reduced to what pyda compares.

model_matrix <- function(frame, contrasts) {
  x <- stats::model.matrix(stats::delete.response(attr(frame, "terms")), frame, contrasts)
  x[, colnames(x) != "(Intercept)", drop = FALSE]
}

# A script may switch to the C locale, in which R writes an accent as an escape.
in_utf8 <- function(work) {
  if (Sys.getlocale("LC_CTYPE") == "C") {
    on.exit(Sys.setlocale("LC_CTYPE", "C"))
    suppressWarnings(Sys.setlocale("LC_CTYPE", "C.UTF-8"))
  }
  work
}

# addNA() makes NA a level, and so a name.
utf8 <- function(text) {
  if (!is.null(text)) in_utf8(enc2utf8(replace(as.character(text), is.na(text), "NA")))
}

one_line <- function(expression) paste(trimws(deparse(expression, 500L)), collapse = " ")

functions_in <- function(expression) {
  if (!is.call(expression)) return(NULL)
  c(one_line(expression[[1]]), unlist(lapply(as.list(expression)[-1], functions_in)))
}

# Whether `name`, called from `scope`, is the function of that name in base or stats.
is_standard <- function(name, scope) {
  standard <- get0(name, asNamespace("stats"), inherits = FALSE, ifnotfound = baseenv()[[name]])
  !is.null(standard) && identical(get0(name, scope, mode = "function"), standard)
}

bare <- function(x) if (!is.null(x)) array(as.double(x), dim(x))

# A prediction, or the result of CV = TRUE.
describe_classes <- function(result) {
  list(class = class_numbers(result$class, result), levels = utf8(colnames(result$posterior)),
       posterior = bare(result$posterior), x = bare(result[["x"]]))
}

# What is known of the classified rows: whether each is complete, and perhaps its true class.
describe_rows <- function(x, truth, result) {
  numbers <- replace(class_numbers(truth, result, nomatch = 0L), is.na(truth), NA)
  list(complete = as.vector(is.finite(rowSums(x))), truth = if (length(truth) == nrow(x)) numbers)
}

class_numbers <- function(labels, result, ...) {
  match(as.character(labels), colnames(result$posterior), ...)
}

spread_of <- function(x) sqrt(colMeans((x - rep(colMeans(x), each = nrow(x)))^2))

describe_fit <- function(fit) {
  if (!is.null(fit$posterior)) return(describe_classes(fit))
  list(prior = as.double(fit$prior), counts = as.double(fit$counts), means = bare(fit$means),
       scaling = bare(fit$scaling), svd = fit$svd, ldet = fit$ldet,
       levels = utf8(rownames(fit$means)), columns = utf8(colnames(fit$means)))
}

versions <- function() {
  list(R = as.character(getRversion()), MASS = utils::packageDescription("MASS")$Version)
}

# The searches behind a fit by method = "mve", repeated from `seed`. The caller restores the stream.
mve_searches <- function(model, x, grouping, fit, seed) {
  assign(".Random.seed", seed, globalenv())
  labels <- as.character(grouping)
  parts <- list(x - fit$means[labels, , drop = FALSE])
  if (model == "qda") {
    parts <- lapply(rownames(fit$means), function(label) x[labels == label, , drop = FALSE])
  }
  lapply(parts, function(part) {
    found <- MASS::cov.rob(part)
    list(x = bare(part), crit = found$crit, best = as.vector(found$best))
  })
}

# Whether some class has a row without which its covariance is singular: one of leverage 1.
has_vital_row <- function(x, grouping) {
  leverage <- function(rows) max(stats::hat(scale(x[rows, , drop = FALSE], scale = FALSE)))
  any(vapply(split(seq_len(nrow(x)), grouping, drop = TRUE), leverage, 0) > 1 - 1e-8)
}

# The fit behind a result, or the error that stops it.
underlying_fit <- function(model, given, result) {
  if (is.null(result$posterior)) return(result)
  tryCatch(do.call(getExportedValue("MASS", model), replace(given, "CV", FALSE)), error = identity)
}

# Whether MASS answered a question that has no answer, so that pyda is right to refuse it.
is_meaningless <- function(model, given, result, fit) {
  if (model == "qda") return(!is.null(result$posterior) && has_vital_row(given$x, given$grouping))
  # A tiny `tol` lets through a variable that is constant within groups but for rounding.
  is_flat <- function(v) max(abs(v - stats::ave(v, given$grouping))) <= 1e-14 * max(abs(v))
  if (isTRUE(given$tol < least_tol) && any(apply(given$x, 2, is_flat))) return(TRUE)
  # With equal group means, the discriminants are rounding noise.
  if (inherits(fit, "error")) grepl("numerically identical", fit$message) else max(fit$svd) < 1e-8
}
