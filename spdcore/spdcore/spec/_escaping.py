"""Keeps users' names as text in spreadsheets, Markdown and LaTeX."""

import re

_FORMULA = re.compile(r"[=@\t\r]|[+-](?![0-9.]*$)")
_LATEX = {char: f"\\{char}" for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # at the start of a row it would be the line break's argument
    "*": "{*}",
    "²": r"$^2$",
    "±": r"$\pm$",
}


def for_spreadsheet(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running a name as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def for_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$!#])", r"\\\1", " ".join(text.split()))


def for_latex(text: str) -> str:
    return " ".join(text.split()).translate(str.maketrans(_LATEX))
