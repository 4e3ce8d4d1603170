# Run a script statement by statement, as on a machine with no screen and nobody at the keyboard.

script <- new.env()

brief <- function(text) {
  text <- iconv(utf8(text), "UTF-8", "UTF-8", sub = "byte")
  text <- gsub("\\s+", " ", trimws(paste(text, collapse = " ")))
  if (nchar(text) > 200) paste0(substr(text, 1, 197), "...") else text
}

report_failure <- function(where, message) {
  write_record("failure", where = where, message = brief(message))
}

# `file` is NULL in the script itself, and otherwise names what a chunk brought in.
place <- function(line, text, file = script$included) {
  list(line = line, text = brief(text), file = file)
}

place_of <- function(reference) {
  source <- attr(reference, "srcfile")
  place(reference[1] + source$offset, as.character(reference), source$included)
}

innermost_statement <- function(calls) {
  for (call in rev(calls)) {
    reference <- attr(call, "srcref")
    if (!is.null(attr(reference, "srcfile")$offset)) return(reference)
  }
  script$statement
}

# The calls of lda, qda and predict that are written out in a parsed piece of the script.
written_calls <- function(source) {
  if (is.null(source$calls)) {
    tokens <- utils::getParseData(source)
    named <- tokens$token == "SYMBOL_FUNCTION_CALL" & tokens$text %in% c("lda", "qda", "predict")
    ids <- as.character(tokens[as.character(tokens$parent[named]), "parent"])
    source$calls <- Map(ids, tokens$text[named], f = function(id, name) {
      call <- tryCatch(str2lang(utils::getParseText(tokens, id)), error = function(error) NULL)
      list(line = tokens[id, "line1"], name = name, call = call, text = brief(one_line(call)))
    })
  }
  source$calls
}

# The line and text of the call at `depth`. One made by update() or a package takes its statement's.
locate <- function(name, depth) {
  calls <- sys.calls()[seq_len(depth)]
  reference <- innermost_statement(calls)
  source <- attr(reference, "srcfile")
  call <- calls[[depth]]
  attr(call, "srcref") <- NULL
  named <- Filter(function(written) written$name == name, written_calls(source))
  inside <- Filter(function(written) written$line %in% reference[1]:reference[3], named)
  written <- Find(function(written) identical(written$call, call), c(inside, named))
  if (!is.null(written)) return(place(written$line + source$offset, written$text, source$included))
  # A pipe rewrites the call.
  line <- if (length(inside) == 1) inside[[1]]$line else reference[1]
  place(line + source$offset, paste0(name, "() in ", brief(as.character(reference))),
        source$included)
}

decline <- function(package, names, reason) {
  for (name in names) local({
    message <- paste0(name, "() ", reason)
    replace_function(name, package, function(...) {
      report_failure(place_of(innermost_statement(sys.calls())), message)
      # So that `data <- edit(data)` keeps the data.
      invisible(if (startsWith(message, "edit")) ..1)
    })
  })
}

keep_to_itself <- function() {
  decline("utils", c("install.packages", "update.packages", "remove.packages"),
          "is not carried out")
  decline("utils", c("View", "edit", "fix", "file.edit", "browseURL"), "needs a window")
  replace_function("file.choose", "base", function(...) stop("file.choose() needs a window"))
  for (name in c("q", "quit")) {
    replace_function(name, "base", function(...) invokeRestart("end_script"))
  }
  pdf <- grDevices::pdf
  no_device <- function(...) pdf(NULL)
  options(device = no_device, pager = function(...) NULL)
  devices <- c("pdf", "png", "jpeg", "bmp", "tiff", "svg", "postscript", "cairo_pdf", "cairo_ps",
               "x11", "X11", "quartz", "windows", "win.graph", "win.metafile")
  for (name in devices) replace_function(name, "grDevices", no_device)
  # ggsave() may pick a device from another package.
  setHook(packageEvent("ggplot2", "onLoad"), function(...) {
    replace_function("ggsave", "ggplot2", function(filename, plot = ggplot2::last_plot(), ...) {
      grid::grid.draw(plot)
      invisible(filename)
    })
  })
}

lines_of <- function(code) strsplit(code, "\n", fixed = TRUE)[[1]]

parse_lines <- function(lines, first_line) {
  source <- srcfilecopy("script", lines)
  source$offset <- first_line - 1L
  source$included <- script$included
  tryCatch(parse(text = lines, srcfile = source, keep.source = TRUE, encoding = "UTF-8"),
           error = identity)
}

run_statement <- function(statement, reference) {
  script$statement <- reference
  where <- place_of(reference)
  write_record("statement", where = where)
  tryCatch({
    if (is.call(statement) && follow_knitr(statement)) return()
    # R would compile a top-level loop itself, but without its line numbers.
    if (is.call(statement) && one_line(statement[[1]]) %in% c("for", "while", "repeat")) {
      statement <- compiler::compile(statement, globalenv(), srcref = reference)
    }
    # Printing runs code too: a ggplot with jitter draws random numbers.
    shown <- withVisible(eval(statement, globalenv()))
    if (shown$visible) eval(quote(base::print(x)), list(x = shown$value), globalenv())
  }, error = function(error) report_failure(where, conditionMessage(error)))
}

run_parsed <- function(statements, chosen = TRUE) {
  for (i in seq_along(statements)[chosen]) {
    if (!is.na(i)) run_statement(statements[[i]], attr(statements, "srcref")[[i]])
  }
}

# Where a statement with a syntax error ends: no part of its body may run as if it stood alone.
end_of_broken <- function(lines, start, reached) {
  rest <- start:length(lines)
  code <- gsub("\"(\\\\.|[^\"\\\\])*\"|'(\\\\.|[^'\\\\])*'|`[^`]*`|#.*", "", lines[rest])
  depth <- cumsum(nchar(gsub("[^({[]", "", code)) - nchar(gsub("[^])}]", "", code)))
  closed <- rest[depth <= 0 & rest >= reached]
  unindented <- rest[rest > start & grepl("^[^[:space:]#})]", lines[rest])] - 1L
  c(closed, unindented, length(lines))[1]
}

run_around_syntax_errors <- function(lines, first_line) {
  start <- end <- 1L
  while (end <= length(lines)) {
    parsed <- parse_lines(lines[start:end], first_line + start - 1L)
    if (is.expression(parsed)) {
      run_parsed(parsed)
    } else {
      message <- sub("^script:\\d+:\\d+: ", "", sub("\n.*", "", conditionMessage(parsed)))
      if (end < length(lines) && grepl("end of input|INCOMPLETE_STRING", message)) {
        end <- end + 1L
        next
      }
      # A quote that is never closed must not take the rest of the script with it.
      end <- end_of_broken(lines, start, if (grepl("INCOMPLETE_STRING", message)) start else end)
      lost <- if (end > start) paste("; not run, up to line", first_line + end - 1L)
      report_failure(place(first_line + start - 1L, lines[start]),
                     paste0("syntax error: ", message, lost))
    }
    start <- end <- end + 1L
  }
}

run_code <- function(code, first_line, chosen = TRUE) {
  lines <- lines_of(code)
  parsed <- parse_lines(lines, first_line)
  if (is.expression(parsed)) return(run_parsed(parsed, chosen))
  run_around_syntax_errors(lines, first_line)
}

# `read(path, is_document)` gives the chunks of another file, or the reason why it cannot.
run_script <- function(folder, chunks, is_document, read) {
  # Without it R cannot parse a name with an accent. A locale that is not installed counts as C.
  if (!l10n_info()$`UTF-8`) Sys.setlocale("LC_CTYPE", "C.UTF-8")
  open_journal(folder)
  start_recording()
  keep_to_itself()
  write_record("start", versions = versions())
  sink(nullfile())
  script$read <- read
  script$home <- getwd()
  ending <- withRestarts({
    if (is_document) run_document(chunks, script$home) else run_code(chunks[[1]]$code, 1L)
    "end"
  }, end_script = function() "quit")
  write_record(ending)
  # What the script wrote must reach its files, as it would when R exits.
  closeAllConnections()
}
