import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pyda import PydaError
from pyda.r.chunks import Chunk, parse_document, read_script


def chunks(text):
    return parse_document(text.split("\n")).chunks


@pytest.mark.parametrize(
    ("header", "options", "label"),
    [
        ("{r}", "", ""),
        ("{R setup}", "", "setup"),
        ("{r a label, eval=FALSE}", "eval=FALSE", "a label"),
        ("{r, eval = n > 1,}", "eval = n > 1", ""),
        ("{r eval=F, label='b'}", "eval=F, label='b'", "b"),
        ("{r ref.label='b'}", "ref.label='b'", ""),
        ("{r fig.cap='a, b {c}'}  ", "fig.cap='a, b {c}'", ""),
        ("{r 'quoted', eval=F}", "eval=F", "quoted"),
    ],
)
def test_a_header_gives_the_options_and_the_label(header, options, label):
    assert chunks(f"Text\n```{header}\nx\n```") == [Chunk(3, "x", options, label)]


def test_other_languages_and_plain_blocks_are_not_code():
    assert (
        chunks("```{python}\n`r 1`\n```\n```r\nx\n```\n```{{r}}\nx\n```\n```{rcpp}\nx\n```") == []
    )


def test_quoted_and_indented_chunks_lose_their_prefix():
    assert chunks("> ```{r}\n> x\n>\n>   y\n> ```")[0].code == "x\n\n  y"


def test_a_longer_fence_holds_shorter_ones():
    assert chunks("````{r}\n'\n```\n'\n````")[0].code == "'\n```\n'"


def test_a_forgotten_closing_fence_loses_no_chunk():
    assert chunks("```{r}\nx\n```{r}\ny") == [Chunk(2, "x"), Chunk(4, "y")]


def test_inline_code_runs_whatever_the_defaults():
    assert chunks("`r a` and `{r} b`, not `rm`") == [Chunk(1, c, "eval=TRUE") for c in "ab"]


@pytest.mark.parametrize(
    ("comments", "options"),
    [
        ("#| label: one\n#| eval: false", "eval=FALSE"),
        ("#| eval: !expr n > 1", "eval=n > 1"),
        ("#| eval: [1, 3]", "eval=c(1, 3)"),
        ("#| eval = FALSE,\n#| echo = TRUE", "eval = FALSE, echo = TRUE"),
        ("x\n#| eval: false", ""),
    ],
)
def test_options_in_comments(comments, options):
    assert chunks(f"```{{r}}\n{comments}\nx\n```")[0].options == options


def test_front_matter_gives_defaults_and_parameters():
    front = "---\nexecute:\n  eval: false\nparams:\n  n: 3\n  k:\n    value: !r 1:2\n---"
    script = parse_document(f"{front}\n```{{r, eval=TRUE}}\nx\n```".split("\n"))
    assert script.chunks == [Chunk(10, "x", "eval=FALSE, eval=TRUE")]
    assert script.params == {"n": 3, "k": {"!r": "1:2"}}


def test_broken_yaml_matters_only_where_it_may_steer_the_code():
    assert chunks("---\ntitle: a: b: [\n---\n```{r}\nx\n```") == [Chunk(5, "x")]
    caption = "#| fig-cap: LDA: the scores\n#| eval: false"
    assert chunks(f"```{{r}}\n{caption}\n```")[0].options == "eval=FALSE"
    with pytest.raises(PydaError, match="YAML that starts at line 2"):
        chunks("```{r}\n#| eval: [\nx\n```")


def test_yaml_aliases_cannot_blow_up():
    levels = [f"  a{k + 1}: &a{k + 1} [*a{k}, *a{k}, *a{k}]" for k in range(40)]
    with pytest.raises(PydaError, match="aliases"):
        parse_document(["---", "params:", "  a0: &a0 1", *levels, "---"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends(tmp_path, encoding, line_end):
    lines = ["# Práctica, año 2019", 'x <- "niño"']
    (tmp_path / "a.R").write_bytes(line_end.join(lines).encode(encoding))
    assert read_script(tmp_path / "a.R").chunks == [Chunk(1, "\n".join(lines))]


def test_other_files_are_refused(tmp_path):
    for name, message in (("a.py", "not an .R"), ("a.R", "not a text file")):
        (tmp_path / name).write_bytes(b"\0\0\1")
        with pytest.raises(PydaError, match=message):
            read_script(tmp_path / name)


PIECES = [
    "```",
    "````",
    "{r",
    "{python",
    "}",
    ",",
    " ",
    "> ",
    "#| ",
    "eval",
    ": ",
    "=",
    "---",
    "`r ",
]
PIECES += ["`", "params:", "execute:", "knitr:", "!expr ", "[", "]", "1", "null", "\n", "\n  ", "'"]
PIECES += ["```{r}\n#| eval: ", "\n---\n", "---\nexecute:\n  ", "---\nparams:\n  ", "2020-13-45"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=30).map("".join))
def test_any_text_gives_chunks_from_its_own_lines_or_a_pyda_error(text):
    lines = text.split("\n")
    try:
        found = parse_document(lines).chunks
    except PydaError:
        return
    assert [chunk.line for chunk in found] == sorted(chunk.line for chunk in found)
    for chunk in filter(lambda chunk: chunk.code, found):
        for offset, code in enumerate(chunk.code.split("\n")):
            assert code in lines[chunk.line - 1 + offset]


LINE = st.text(st.characters(exclude_characters="`\n|"), max_size=8)
BLOCK = st.tuples(
    st.sampled_from(["r", "R", "python", None]),
    st.sampled_from(["", "  ", "\t", "> "]),
    st.sampled_from(["```", "`````"]),
    st.lists(LINE, max_size=3),
)


@settings(max_examples=100)
@given(st.lists(BLOCK, max_size=5))
def test_a_written_document_gives_back_its_r_code(blocks):
    lines, expected = ["Title"], []
    for engine, indent, fence, body in blocks:
        if engine in ("r", "R"):
            expected.append(Chunk(len(lines) + 2, "\n".join(body), "echo=F", "label"))
        fenced = [f"{fence}{{{engine} label, echo=F}}", *body, fence]
        lines += [indent + line for line in fenced] if engine else body
    assert parse_document(lines).chunks == expected


@pytest.mark.parametrize("piece", ["`", "`r ", "> ", "```{r ", "#| a"])
def test_long_lines_do_not_hang(piece):
    line = piece * 100_000
    assert len(chunks(f"{line}\n```{{r}}\n{line.replace('`', '')}x\n```")) >= 1
