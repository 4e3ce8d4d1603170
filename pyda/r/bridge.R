# Build MASS's objects from pyda's values, and repeat pyda's fits in MASS.

pack <- function(value) serialize(value, NULL, version = 2)

# A formula's environment can hold a whole workspace. This one binds only what the formula may
# mean otherwise than pyda: functions that are not standard, and the names of constants.
small_scope <- function(fit) {
  scope <- environment(fit$terms)
  if (is.null(scope)) return(NULL)
  variables <- attr(fit$terms, "predvars")
  constants <- intersect(all.vars(variables), c("T", "F", "pi", "True", "False"))
  bound <- mget(constants, scope, inherits = TRUE, ifnotfound = NA)
  bound <- lapply(bound, function(value) if (is.atomic(value) && length(value) == 1) value else NA)
  data <- if (is.name(fit$call$data)) get0(as.character(fit$call$data), scope)
  bound[intersect(names(bound), names(data))] <- NA
  # Any function can stand for them.
  bound[Filter(function(name) !is_standard(name, scope), functions_in(variables))] <- list(c)
  list2env(bound, parent = emptyenv())
}

portable <- function(fit) {
  if (!is.list(fit)) return(fit)
  if (inherits(fit$terms, "terms")) {
    attr(fit$terms, ".Environment") <- small_scope(fit)
    # Without them, R's predict() codes factors by the session's options.
    if (is.null(fit$contrasts)) {
      classes <- attr(fit$terms, "dataClasses")[names(fit$xlevels)]
      fit$contrasts <- lapply(classes, function(class) {
        getOption("contrasts")[[if (identical(class, "ordered")) 2 else 1]]
      })
    }
  }
  if (is.call(fit$call) && utils::object.size(fit$call) > 1e5) fit$call <- NULL
  fit
}

# Nothing in the workspace can mask its functions. `constants` are Python's True and False.
as_formula <- function(text, constants) {
  stats::as.formula(str2lang(text), list2env(as.list(constants), parent = asNamespace("stats")))
}

# Put what pyda learned into a variable's expression, as R does in `predvars`.
with_learned <- function(expression, learned, scope) {
  if (!is.call(expression)) return(expression)
  own <- Find(function(each) identical(str2lang(each$code), expression), learned)
  expression <- as.call(lapply(expression, with_learned, learned, scope))
  if (is.null(own)) return(expression)
  name <- as.character(expression[[1]])
  if (name %in% c("factor", "ordered")) {
    expression <- match.call(factor, expression)
    expression$levels <- own$levels
  } else if (!is.null(own$levels)) {
    expression[[2]] <- call("factor", expression[[2]], levels = own$levels)
  } else if (name == "poly") {
    norms <- c(1, cumprod(c(own$count, own$spreads^2)))
    expression$coefs <- list(alpha = own$centres, norm2 = norms)
  } else {
    deviation <- function(centre) {
      sqrt((own$spreads^2 + (own$mean - centre)^2) * own$count / (own$count - 1))
    }
    if (name != "scale") return(if (name == "mean") own$mean else deviation(own$mean))
    expression <- match.call(scale, expression)
    given_or <- function(value, learned) {
      value <- eval(value, scope)
      if (is.null(value) || isTRUE(value)) learned else value
    }
    expression$center <- given_or(expression$center, own$mean)
    expression$scale <- given_or(expression$scale, deviation(expression$center))
  }
  expression
}

formula_parts <- function(design) {
  terms <- stats::terms(do.call(as_formula, design$formula))
  variables <- attr(terms, "variables")
  attr(terms, "predvars") <-
    as.call(lapply(variables, with_learned, design$learned, environment(terms)))
  name_of <- function(code) {
    variable <- str2lang(code)
    paste(deparse(variable, 500L, backtick = !is.name(variable)), collapse = " ")
  }
  coded <- design$coded
  names(coded) <- vapply(coded, function(each) name_of(each$code), "")
  attr(terms, "dataClasses") <- c(stats::setNames(design$response, deparse1(terms[[2]])),
                                  vapply(coded, function(each) each$class, ""))
  factors <- Filter(function(each) !is.null(each$levels), coded)
  contrast <- function(each) if (each$class == "ordered") "contr.poly" else "contr.treatment"
  list(terms = terms, xlevels = lapply(factors, function(each) each$levels),
       contrasts = if (length(factors)) lapply(factors, contrast))
}

# The fit, or as text the reason why R cannot take its formula.
as_mass <- function(model, fit, classes, columns, design) {
  loadNamespace("MASS")
  names(fit$prior) <- names(fit$counts) <- classes
  dimnames(fit$means) <- list(classes, columns)
  axes <- seq_len(ncol(fit$scaling))
  dimnames(fit$scaling) <-
    if (model == "lda") list(columns, paste0("LD", axes)) else list(columns, axes, classes)
  # Without newdata MASS evaluates the call's data, and must not find something else by that name.
  absent <- as.name("rows left in pyda")
  fit$call <- call(model, x = absent)
  if (!is.null(design)) {
    parts <- tryCatch(formula_parts(design), error = conditionMessage)
    if (is.character(parts)) return(parts)
    fit$call <- call(model, formula = str2lang(design$formula$text), data = absent)
    fit <- c(fit, Filter(Negate(is.null), parts))
  }
  structure(fit, class = model)
}

as_factor <- function(codes, levels, is_ordered) {
  structure(as.integer(codes), levels = levels, class = c(if (is_ordered) "ordered", "factor"))
}

repeat_in_mass <- function(model, formula, data, subset, grouping, options, newdata, truth, seed) {
  # predict() draws random numbers, and the session's stream is the user's.
  before <- globalenv()$.Random.seed
  on.exit({
    rm(".Random.seed", envir = globalenv())
    if (!is.null(before)) assign(".Random.seed", before, globalenv())
  })
  assign(".Random.seed", seed, globalenv())
  defaults <- base::options(contrasts = c("contr.treatment", "contr.poly"), na.action = "na.omit")
  on.exit(base::options(defaults), add = TRUE)
  tryCatch(suppressWarnings({
    if (is.null(formula)) {
      arguments <- list(quote(data), quote(grouping))
    } else {
      formula <- do.call(as_formula, formula)
      data <- list2DF(data)
      newdata <- list2DF(newdata)
      arguments <- list(formula, quote(data), subset = subset)
    }
    fit <- do.call(getExportedValue("MASS", model), c(arguments, options))
    prediction <- stats::predict(fit, newdata)
    if (!is.null(formula)) {
      frame_of <- function(rows) {
        stats::model.frame(stats::delete.response(fit$terms), rows,
                           na.action = stats::na.pass, xlev = fit$xlevels)
      }
      data <- model_matrix(frame_of(data[subset, , drop = FALSE]), NULL)
      newdata <- model_matrix(frame_of(newdata), NULL)
    }
    searches <- if (options$method == "mve") mve_searches(model, data, grouping, fit, seed)
    second <- second_opinion(model, c(list(x = data, grouping = grouping), options), fit, seed)
    second_classes <- second_prediction(second, fit, newdata, NULL, prediction)
    if (!is.null(second)) second$result <- describe_fit(second$result)
    list(versions = versions(),
         fit = list(result = describe_fit(fit), spread = spread_of(data), seed = seed,
                    searches = searches, second = second),
         prediction = list(result = describe_classes(prediction), second = second_classes,
                           rows = describe_rows(newdata, truth, prediction)))
  }), error = function(error) list(error = utf8(conditionMessage(error))))
}
