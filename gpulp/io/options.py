"""What the user has said about a file."""

from dataclasses import dataclass, fields

from gpulp.errors import InputError, check_flag, shown


@dataclass(frozen=True)
class Options:
    """The arguments of `read_graph` that concern the file. None leaves the matter to the reader."""

    source: str | int | None = None
    target: str | int | None = None
    header: bool | None = None
    separator: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    bipartite: bool = False

    def __post_init__(self) -> None:
        check_flag("bipartite", self.bipartite)
        if self.header is not None:
            check_flag("header", self.header)
        separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(self.separator or "")
        object.__setattr__(self, "separator", separator := separator or self.separator)
        if separator is not None and not (
            isinstance(separator, str)
            and len(separator.encode()) == 1
            and separator not in '"\r\n\0'
        ):
            raise InputError(
                f'separator must be one ASCII character, "tab" or "space", not {shown(separator)}'
            )

    def allow_only(self, kind: str, *names: str) -> None:
        """Refuse the options that mean nothing for a kind of file."""
        for each in fields(self):
            if each.name not in (*names, "bipartite") and getattr(self, each.name) is not None:
                raise InputError(f"{each.name}= does not apply to {kind}")
