"""Commands that are printed for the user to paste."""

import re
import shlex


def for_shell(words: list[str]) -> str:
    """In double quotes where they are safe, because Windows shells take those too."""

    def quoted(word: str) -> str:
        if re.fullmatch(r"[\w./:=+-]+", word):
            return word
        return shlex.quote(word) if re.search(r'["$`!]|\\(\\|\n|$)', word) else f'"{word}"'

    return " ".join(map(quoted, words))
