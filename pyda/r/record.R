# Record MASS's fits and predictions as a script makes them.
#
# Each method gets a hook at its entry and exit, inside its own frame, so it sees the call and the
# caller that it always would. Arguments are read, never evaluated twice.

recorder <- new.env()
recorder$fits <- new.env()

replace_function <- function(name, package, replacement) {
  attached <- paste0("package:", package)
  homes <- c(asNamespace(package), if (attached %in% search()) as.environment(attached),
             asNamespace(package)$.__S3MethodsTable__., asNamespace("stats")$.__S3MethodsTable__.)
  for (home in homes) {
    if (!exists(name, home, inherits = FALSE)) next
    locked <- bindingIsLocked(name, home)
    unlockBinding(name, home)
    assign(name, replacement, home)
    if (locked) lockBinding(name, home)
  }
}

add_hooks <- function(name, package, enter, leave) {
  method <- get(name, asNamespace(package))
  body(method) <- bquote({
    .recording <- .(enter)(environment(), parent.frame(), sys.nframe(), .(name))
    on.exit(.(leave)(.recording, environment(), returnValue(NULL)))
    .(body(method))
  })
  replace_function(name, package, method)
}

start_recording <- function() {
  hook_mass <- function(...) {
    for (model in c("lda", "qda")) {
      for (method in c("formula", "data.frame", "matrix", "default")) {
        add_hooks(paste(model, method, sep = "."), "MASS", enter_fit, leave_fit)
      }
      add_hooks(paste0("predict.", model), "MASS", enter_predict, leave_predict)
    }
  }
  setHook(packageEvent("MASS", "onLoad"), hook_mass)
  if (isNamespaceLoaded("MASS")) hook_mass() else loadNamespace("MASS")
  add_hooks("model.frame.default", "stats", enter_frame, leave_frame)
}

supplied <- function(frame, names) {
  names <- names[vapply(names, exists, NA, frame, inherits = FALSE)]
  mget(names[!vapply(names, function(name) eval(call("missing", as.name(name)), frame), NA)], frame)
}

ignored <- function(frame) utf8(setdiff(names(eval(quote(substitute(list(...))), frame)), ""))

# Wrap an expression that MASS will evaluate, so that its value is kept in `call`.
# MASS may deparse the expression first, so the wrapper is found by name.
spy_on <- function(expression, call, name) {
  recorder$spied <- call
  bquote(base::getOption("pyda.spy")(.(name))(.(expression)))
}
options(pyda.spy = function(name) {
  call <- recorder$spied
  function(value) {
    call[[name]] <- value
    recorder$spied <- call
    value
  }
})

# Do the recorder's own work unseen: no warning, no error, and the random stream left as it was.
unseen <- function(call, work) {
  seed <- globalenv()$.Random.seed
  recorder$busy <- TRUE
  # Compiling the recorder would take longer than most scripts.
  compiling <- compiler::enableJIT(0)
  on.exit({
    compiler::enableJIT(compiling)
    recorder$busy <- NULL
    if (!is.null(seed)) assign(".Random.seed", seed, globalenv())
  })
  tryCatch(suppressWarnings(work), error = function(error) {
    write_record("skipped", where = call$where, reason = utf8(conditionMessage(error)))
  })
}

new_call <- function(frame, depth, name) {
  call <- new.env()
  call$frame <- frame
  call$where <- locate(sub("[.].*", "", name), depth - exists(".Generic", frame, inherits = FALSE))
  call
}

enter_frame <- function(frame, caller, depth, name) {
  call <- recorder$awaiting_frame
  if (is.null(call)) return(NULL)
  recorder$awaiting_frame <- NULL
  list2env(supplied(frame, c("formula", "data")), call)
  subset <- eval(quote(substitute(subset)), frame)
  if (!is.null(subset)) {
    do.call(delayedAssign, list("subset", spy_on(subset, call, "subset"), frame, frame))
  }
  call
}

leave_frame <- function(call, frame, value) if (!is.null(call)) call$model_frame <- value

# One call passes through several methods. The outermost one writes the record.
enter_fit <- function(frame, caller, depth, name) {
  if (isTRUE(recorder$busy)) return(NULL)
  call <- get0(".recording", caller, inherits = FALSE)
  if (is.null(call)) call <- new_call(frame, depth, name)
  call$model <- substr(name, 1, 3)
  method <- substring(name, 5)
  if (method == "formula") recorder$awaiting_frame <- call
  if (method == "data.frame") {
    call$coded <- names(Filter(function(v) is.factor(v) || is.character(v), frame$x))
  }
  if (method == "default") {
    call$given <- supplied(frame, c("x", "grouping", "prior", "tol", "method", "CV", "nu"))
    call$ignored <- ignored(frame)
    if (is.character(call$given$method) && startsWith(call$given$method[1], "mv")) {
      # Without a seed, MASS's first draw would make one in just this way.
      if (is.null(globalenv()$.Random.seed)) set.seed(NULL)
      call$seed <- globalenv()$.Random.seed
    }
  }
  call
}

leave_fit <- function(call, frame, fit) {
  if (is.null(call) || !identical(call$frame, frame)) return()
  recorder$awaiting_frame <- NULL
  unseen(call, record_fit(call, fit))
}

fit_key <- function(fit) {
  numbers <- c(fit$prior, fit$counts, fit$means, fit$scaling, fit$ldet)
  paste(class(fit)[1], sprintf("%a", sum(numbers * sin(seq_along(numbers)))))
}

# Packages such as caret add fields of their own to a fit.
mass_fields <- c("prior", "counts", "means", "scaling", "svd", "ldet", "lev")
fit_identity <- function(fit) unclass(fit)[c(mass_fields, "terms", "xlevels")]

checksums <- function(x) as.vector(crossprod(x, sin(seq_len(nrow(x)))))

formula_input <- function(call, plan, sources) {
  columns <- gather(sources, call$data, environment(attr(call$model_frame, "terms")))
  rows <- length(columns[[1]])
  row_names <- if (is.character(call$subset)) row.names(call$data)
  list(text = plan$text, data = share(columns), renamed = plan$renamed,
       subset = positions(call$subset, rows, row_names))
}

# Plain numeric columns need no second route, which would double what is written.
needs_matrix <- function(terms) {
  !all(attr(terms, "dataClasses")[-1] == "numeric", attr(terms, "order") == 1,
       vapply(as.list(attr(terms, "variables"))[-1], is.name, NA))
}

record_fit <- function(call, fit) {
  given <- call$given
  if (is.null(fit)) stop("it failed in R")
  given$x <- unclass(as.matrix(given$x))
  known <- list(id = new_id(), identity = fit_identity(fit), sums = checksums(given$x),
                grouping = given$grouping)
  formula <- obstacle <- NULL
  if (!is.null(call$model_frame)) {
    terms <- attr(call$model_frame, "terms")
    obstacle <- tryCatch({
      known$plan <- plan_formula(call$formula, terms, call$data)
      formula <- formula_input(call, known$plan, known$plan$sources)
      NULL
    }, error = function(error) utf8(conditionMessage(error)))
  }
  known$matrix <- is.null(formula) || needs_matrix(terms)
  known$second <- second <- second_opinion(call$model, given, fit, call$seed)
  if (!is.null(second)) second$result <- describe_fit(second$result)
  searches <- if (!is.null(call$seed)) {
    mve_searches(call$model, given$x, given$grouping, fit, call$seed)
  }
  underlying <- underlying_fit(call$model, given, fit)
  options <- given[setdiff(names(given), c("x", "grouping"))]
  write_record("fit", id = known$id, where = call$where, model = call$model, formula = formula,
               obstacle = obstacle, x = if (known$matrix) share(given$x),
               grouping = share(list(grouping = given$grouping)), coded = utf8(call$coded),
               spread = spread_of(given$x),
               rows = if (!is.null(fit$posterior)) describe_rows(given$x, given$grouping, fit),
               options = lapply(options, as.vector), prior_names = utf8(names(given$prior)),
               ignored = call$ignored, seed = call$seed, searches = searches,
               meaningless = is_meaningless(call$model, given, fit, underlying),
               underlying = if (inherits(underlying, call$model) && !is.null(fit$posterior)) {
                 describe_fit(underlying)[c("means", "scaling")]
               },
               result = describe_fit(fit), second = second)
  if (inherits(fit, call$model)) {
    recorder$fits[[fit_key(fit)]] <- c(list(known), recorder$fits[[fit_key(fit)]])
  }
}

enter_predict <- function(frame, caller, depth, name) {
  if (isTRUE(recorder$busy)) return(NULL)
  call <- new_call(frame, depth, name)
  call$given <- supplied(frame, c("object", "newdata", "prior", "dimen", "method"))
  call$ignored <- ignored(frame)
  fit <- call$given$object
  if (!is.list(fit)) return(call)
  if (!is.null(fit$terms)) {
    recorder$awaiting_frame <- call
  } else if (!"newdata" %in% names(call$given) && is.call(fit$call)) {
    # MASS fetches the training rows again, by the expressions in the fit's call.
    for (part in intersect(c("x", "subset"), names(fit$call))) {
      frame$object$call[[part]] <- spy_on(fit$call[[part]], call, part)
    }
  }
  call
}

leave_predict <- function(call, frame, result) {
  if (is.null(call)) return()
  recorder$awaiting_frame <- NULL
  unseen(call, record_prediction(call, result))
}

predicted_matrix <- function(call, fit) {
  if (!is.null(call$model_frame)) return(model_matrix(call$model_frame, fit$contrasts))
  x <- if (is.null(call$given$newdata)) call$x else call$given$newdata
  if (!is.null(call$subset)) x <- x[call$subset, , drop = FALSE]
  if (is.null(dim(x))) x <- t(x)
  unclass(as.matrix(x))
}

record_prediction <- function(call, result) {
  if (is.null(result)) stop("it failed in R")
  fit <- call$given$object
  if (is.null(names(fit$prior))) stop("MASS gives no classes, as the fit's prior has no names")
  alike <- recorder$fits[[fit_key(fit)]]
  known <- Find(function(each) identical(each$identity, fit_identity(fit)), alike)
  # A fit that was read from a file, or edited, crosses as an object.
  foreign <- is.null(known)
  if (foreign) {
    known <- list(matrix = TRUE)
    fit_alone <- fit
    fit_alone[setdiff(names(fit), mass_fields)] <- NULL
  }
  formula <- if (!is.null(known$plan)) {
    tryCatch(formula_input(call, known$plan, known$plan$sources[known$plan$predictors]),
             error = function(error) NULL)
  }
  options <- call$given[setdiff(names(call$given), c("object", "newdata"))]
  x <- predicted_matrix(call, fit)
  has_newdata <- "newdata" %in% names(call$given)
  is_training <- !has_newdata && !foreign && isTRUE(all.equal(checksums(x), known$sums, 1e-12))
  response <- if (is.name(fit$terms[[2]])) as.character(fit$terms[[2]])
  truth <- if (isTRUE(response %in% names(call$data))) call$data[[response]]
  if (is_training) truth <- known$grouping
  leaves_out <- is_training && isTRUE(startsWith("looCV", c(options$method, "plug-in")[1]))
  second <- if (!leaves_out) second_prediction(known$second, fit, x, options, result)
  write_record("predict", where = call$where, fit = known$id,
               object = if (foreign) fit_alone,
               formula = formula, x = if (known$matrix || is.null(formula)) share(x),
               has_newdata = has_newdata, is_training = is_training,
               outside = if (has_newdata && !is.null(fit$terms)) outside_of(call$data, fit$terms),
               constants_changed = constants_changed(known$plan, call$data, environment(fit$terms)),
               rows = describe_rows(x, truth, result), options = lapply(options, as.vector),
               prior_names = utf8(names(options$prior)), ignored = call$ignored,
               meaningless = leaves_out && has_vital_row(x, known$grouping),
               result = describe_classes(result), second = second)
}
