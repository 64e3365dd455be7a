"""Reads the snippets out of a page of the manual."""

import re
import shlex
from dataclasses import dataclass, field

# One pass finds both, so that a comment inside a block is not taken for a heading.
HEADING_OR_BLOCK = re.compile(
    r"^#+ (?P<heading>[^\n]+)|^```(?P<language>\w*)\n(?P<text>.*?)^```$", re.MULTILINE | re.DOTALL
)


@dataclass
class Section:
    """What the blocks under one heading tell the reader to install, to type in the shell, and to put in the program."""

    packages: list[str] = field(default_factory=list)
    shell: str = ""
    code: str = ""

    def __add__(self, later: "Section") -> "Section":
        return Section(self.packages + later.packages, self.shell + later.shell, self.code + later.code)

    def add_block(self, language: str, text: str) -> None:
        if language in ("python", "js"):
            self.code += text
        elif language == "sh":
            for line in text.splitlines(keepends=True):
                if line.startswith(("pip install ", "npm install ")):
                    self.packages += shlex.split(line, comments=True)[2:]
                else:
                    self.shell += line


def sections(page: str) -> dict[str, Section]:
    found: dict[str, Section] = {}
    section = Section()
    for match in HEADING_OR_BLOCK.finditer(page):
        if match["heading"]:
            section = found[match["heading"]] = Section()
        else:
            section.add_block(match["language"], match["text"])
    return found
