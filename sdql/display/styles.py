"""The few styles of terminal text, as ANSI codes. They follow the terminal's own palette."""

BOLD = "1"
DIM = "2"
RED = "1;31"


def styled(text: str, style: str, colour: bool) -> str:
    return f"\x1b[{style}m{text}\x1b[0m" if colour else text
