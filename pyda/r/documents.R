# Run a document's chunks as knitr would, without knitr.

knitr <- new.env()
knitr$eval <- TRUE
# By label, the code that other chunks can reuse.
knitr$labelled <- list()

has_code <- function(chunk) any(grepl("^\\s*(?!#\\|)\\S", lines_of(chunk$code), perl = TRUE))

keep_chunk <- function(label, line, code, file) {
  chunk <- list(line = line, code = code, file = file)
  if (nzchar(label) && has_code(chunk)) knitr$labelled[[label]] <- chunk
}

chunk_labelled <- function(label) {
  if (!label %in% names(knitr$labelled)) stop("no R chunk has the label '", label, "'")
  knitr$labelled[[label]]
}

# knitr's read_chunk(). A part starts at a comment such as "## ---- label", or else at `from`.
read_chunk <- function(path, labels = NULL, from = 1L, to = NULL) {
  path <- in_full(path)
  lines <- lines_of(chunks_in(path, FALSE)[[1]]$code)
  if (is.null(labels)) {
    marker <- "^#+\\s*(@knitr|-{4,})"
    from <- grep(marker, lines) + 1L
    labels <- trimws(sub(",.*|-*\\s*$", "", sub(marker, "", lines[from - 1L])))
  }
  if (!is.numeric(c(from, to))) stop("read_chunk() is followed with line numbers, not patterns")
  if (is.null(to)) to <- c(from[-1] - 1L, length(lines))
  for (i in which(from <= to)) {
    keep_chunk(labels[i], from[i], paste(lines[from[i]:to[i]], collapse = "\n"), short_name(path))
  }
}

# The lines of `code`, with each known <<label>> replaced by that chunk.
with_references <- function(code, open = NULL) {
  unlist(lapply(lines_of(code), function(line) {
    label <- sub("^\\s*<<(.+)>>\\s*$", "\\1", line)
    if (label == line || !label %in% names(knitr$labelled)) return(line)
    if (label %in% open) stop("the chunk '", label, "' includes itself")
    with_references(knitr$labelled[[label]]$code, c(open, label))
  }))
}

# Take from a statement what it tells knitr. TRUE if that is all there is to do.
follow_knitr <- function(statement) {
  called <- sub("^knitr::", "", one_line(statement[[1]]))
  if (called == "read_chunk" && !exists(called, globalenv(), inherits = FALSE)) {
    statement[[1]] <- read_chunk
    eval(statement, globalenv())
    return(TRUE)
  }
  setting <- switch(called, "opts_chunk$set" = "eval", "opts_knit$set" = "root.dir")
  if (is.null(setting)) return(FALSE)
  if (setting %in% names(statement)) {
    value <- eval(statement[[setting]], globalenv())
    if (setting == "root.dir" && !is.null(value)) value <- in_full(value)
    knitr[[setting]] <- value
  }
  !nzchar(system.file(package = "knitr"))
}

# Whatever `work` runs is reported under the name `included`.
as_part_of <- function(included, work) {
  outer <- script$included
  on.exit(script$included <- outer)
  script$included <- utf8(included)
  work
}

# A file that runs may change the working directory before the next one is read.
in_full <- function(paths) {
  if (!all(file.exists(paths))) stop("there is no file '", paths[!file.exists(paths)][1], "'")
  normalizePath(paths, "/")
}

short_name <- function(path) utf8(sub(paste0(script$home, "/"), "", path, fixed = TRUE))

chunks_in <- function(path, is_document) {
  chunks <- script$read(path, is_document)
  if (is.character(chunks)) stop(chunks)
  chunks
}

run_file <- function(path, is_document, chosen) {
  if (path %in% knitr$open) stop(short_name(path), " includes itself")
  knitr$open <- c(path, knitr$open)
  on.exit(knitr$open <- knitr$open[-1])
  chunks <- chunks_in(path, is_document)
  as_part_of(short_name(path), {
    if (is_document) run_document(chunks, dirname(path)) else run_code(chunks[[1]]$code, 1L, chosen)
  })
}

# Code that stands in no file is named after the chunk that made it.
run_made_up <- function(lines, what, chunk, chosen) {
  name <- paste(c(what, "at line", chunk$line - 1L, sprintf("of %s", script$included)),
                collapse = " ")
  as_part_of(name, run_code(paste(lines, collapse = "\n"), 1L, chosen))
}

run_written <- function(chunk, chosen) {
  lines <- with_references(chunk$code)
  if (identical(lines, lines_of(chunk$code))) return(run_code(chunk$code, chunk$line, chosen))
  run_made_up(lines, "the chunk", chunk, chosen)
}

run_chunk <- function(chunk) {
  options <- rev(as.list(str2lang(paste0("alist(", chunk$options, "\n)"))))
  option <- function(name) eval(options[[name]], globalenv())
  # TRUE, FALSE or the numbers of the statements to run.
  chosen <- if ("eval" %in% names(options)) option("eval") else knitr$eval
  if (!is.numeric(chosen)) chosen <- isTRUE(as.logical(chosen))
  if (isFALSE(chosen) || tolower(c(option("engine"), "r")[1]) != "r") return()
  if ("all_labels" %in% all.names(options[["ref.label"]])) stop("all_labels() is not followed")
  reused <- option("ref.label")
  if (!length(reused) && !has_code(chunk)) reused <- intersect(chunk$label, names(knitr$labelled))
  if (length(paths <- option("child"))) {
    for (path in in_full(paths)) run_file(path, TRUE)
  } else if (length(paths <- option("file"))) {
    for (path in in_full(paths)) run_file(path, FALSE, chosen)
  } else if (length(code <- option("code"))) {
    run_made_up(code, "code=", chunk, chosen)
  } else if (length(reused)) {
    for (other in lapply(reused, chunk_labelled)) as_part_of(other$file, run_written(other, chosen))
  } else if (has_code(chunk)) {
    run_written(chunk, chosen)
  }
}

run_document <- function(chunks, folder) {
  for (chunk in chunks) keep_chunk(chunk$label, chunk$line, chunk$code, script$included)
  for (chunk in chunks) {
    tryCatch({
      setwd(c(knitr$root.dir, folder)[1])
      run_chunk(chunk)
    }, error = function(error) {
      report_failure(place(chunk$line - 1L, c(chunk$label, chunk$options)),
                     paste("chunk not run:", conditionMessage(error)))
    })
  }
}
