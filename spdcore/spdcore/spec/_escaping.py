"""Keeps users' names as text in spreadsheets, Markdown and LaTeX."""

import re
import unicodedata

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
    "×": r"$\times$",
    "µ": r"$\mu$",
    "−": "$-$",
    "–": "--",
    "—": "---",
}
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho varsigma "
    "sigma tau upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
_LATEX |= {
    letter: f"$\\{name}$"
    for letter, name in zip("αβγδεζηθικλμνξπρςστυφχψωΓΔΘΛΞΠΣΥΦΨΩ", _GREEK.split(), strict=True)
}
_LATEX |= dict(zip("οΑΒΕΖΗΙΚΜΝΟΡΤΧ", "oABEZHIKMNOPTX", strict=True))
# Those that the default font encoding has.
_KNOWN_LETTERS = re.compile("[À-ÏÑ-ÖØ-Ýß-ïñ-öø-ýÿĀ-ăĆ-ďĒ-ėĚ-ģĹ-ľŁ-ňŌ-ťŨ-űŴ-ž°‘’“”]")


def for_spreadsheet(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running a name as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def for_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$!#])", r"\\\1", " ".join(text.split()))


def for_latex(text: str) -> str:
    return "".join(map(_in_latex, unicodedata.normalize("NFC", " ".join(text.split()))))


def _in_latex(char: str) -> str:
    """pdfLaTeX stops at a letter that it does not know, so such a one stands as its number."""
    if char in _LATEX or " " <= char <= "~" or _KNOWN_LETTERS.fullmatch(char):
        return _LATEX.get(char, char)
    return f"{{[U+{ord(char):04X}]}}"
