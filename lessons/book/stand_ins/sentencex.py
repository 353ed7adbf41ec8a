"""Where an English sentence ends, for a page. The real library knows many more abbreviations."""

import re

ABBREVIATION = r"(?<!\b[A-Z]\.)(?<!\b(?:Mr|Ms|Dr|St|Mt|Jr|vs)\.)(?<!\bMrs\.)(?<!\bProf\.)"
END = re.compile(rf"(?<=[!?]) +|(?<=\.){ABBREVIATION} +(?![a-z0-9])")


def segment(language: str, text: str) -> list[str]:
    return END.split(text)
