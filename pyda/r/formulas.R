# Turn a formula and whatever it refers to (data, attach(), workspace) into text and one table.

extractors <- c("$", "[", "[[")
harmless <- c(extractors, "c", ":", "(", "-", "+", "!", "==", "!=", "<", ">", "<=", ">=", "&", "|",
              "%in%", "ncol", "nrow", "which", "names", "colnames")

# The names as symbols spell them, which is in the locale's encoding.
symbols_of <- function(data) enc2native(as.character(names(data)))

is_column <- function(value) {
  is.atomic(value) && NCOL(value) == 1 &&
    typeof(value) %in% c("double", "integer", "logical", "character")
}

# Stops, with the reason, when only R can evaluate the formula.
# Returns the formula's text and `sources`: for each column, the expression that gives it.
plan_formula <- function(formula, terms, data) {
  scope <- environment(terms)
  sources <- constants <- list()
  columns <- symbols_of(data)
  rewrite <- function(part) {
    if (is.call(part) && !one_line(part[[1]]) %in% extractors) {
      name <- one_line(part[[1]])
      if (!is_standard(name, scope)) stop("the formula calls ", name, "()")
      return(as.call(c(part[[1]], lapply(as.list(part)[-1], rewrite))))
    }
    if (!is.language(part)) return(part)
    name <- if (is.name(part)) as.character(part) else one_line(part)
    # These are evaluated a second time, which must have no effect on the script.
    if (!all(functions_in(part) %in% harmless)) stop("the formula computes ", name)
    value <- tryCatch(eval(part, data, scope), error = function(error) NULL)
    if (!is_column(value)) stop(name, " is not a single column")
    if (!is.null(attr(value, "contrasts"))) stop(name, " has contrasts of its own")
    if (length(value) == 1 && !name %in% columns) {
      constants[[name]] <<- list(source = part, value = value)
      return(as.vector(value))
    }
    sources[[name]] <<- part
    as.name(name)
  }
  variables <- as.list(attr(terms, "variables"))[-1]
  rewritten <- lapply(variables, rewrite)
  if (!identical(unname(getOption("contrasts")), c("contr.treatment", "contr.poly")) &&
      any(attr(terms, "dataClasses")[-1] %in% c("factor", "ordered", "character", "logical"))) {
    stop("the script sets its own contrasts")
  }
  if (identical(rewritten, variables) && is.data.frame(data) && all(names(sources) %in% columns)) {
    # The formula stands as written. Its dot follows the order of the data's columns.
    sources <- sources[order(match(names(sources), columns))]
  } else {
    attributes(terms) <- NULL
    formula <- rewrite(terms)
  }
  attributes(formula) <- NULL
  list(text = utf8(in_utf8(one_line(formula))), sources = sources, constants = constants,
       predictors = intersect(names(sources), unlist(lapply(rewritten[-1], all.vars))),
       renamed = !identical(rewritten, variables))
}

# Whether a workspace value in the formula, such as k in I(x^k), is no longer the fit's.
constants_changed <- function(plan, data, scope) {
  !all(vapply(plan$constants, function(k) identical(eval(k$source, data, scope), k$value), NA))
}

# The predictors that `newdata` has no say in, as with train$x.
outside_of <- function(newdata, terms) {
  names_in <- function(part) {
    if (!is.call(part)) return(all.vars(part))
    unlist(lapply(as.list(part)[if (identical(part[[1]], quote(`$`))) 2 else -1], names_in))
  }
  variables <- as.list(attr(stats::delete.response(terms), "variables"))[-1]
  is_outside <- function(used) length(used) > 0 && !any(used %in% symbols_of(newdata))
  utf8(vapply(Filter(function(part) is_outside(names_in(part)), variables), one_line, ""))
}

gather <- function(sources, data, scope) {
  columns <- lapply(sources, eval, data, scope)
  # A data.table changes in place, which would fool share().
  if (inherits(data, "data.table")) columns <- lapply(columns, function(v) v[seq_along(v)])
  if (length(unique(lengths(columns))) != 1) stop("the formula's variables differ in length")
  columns
}

# The rows that `subset` picks, from 1. A missing value picks none.
positions <- function(subset, rows, row_names) {
  if (is.null(subset)) return(NULL)
  if (is.character(subset)) subset <- pmatch(subset, row_names, duplicates.ok = TRUE)
  picked <- seq_len(rows)[subset]
  picked[!is.na(picked)]
}
