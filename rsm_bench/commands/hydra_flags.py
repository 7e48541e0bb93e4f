"""The flags of a Hydra application. Each becomes a setting, or chooses another command."""

import re
from argparse import SUPPRESS, ArgumentParser, Namespace

from rsm_bench.errors import UserError


def add_program_flags(parser: ArgumentParser) -> None:
    # A command's defaults would replace what stands before it on the line.
    default = SUPPRESS if " " in parser.prog else None
    parser.add_argument("--version", action="store_true", default=default, help="show the version")
    parser.add_argument(
        "-sc", "--shell-completion", metavar="install=SHELL", default=default,
        help='for bash, zsh or fish: eval "$(rsm-bench -sc install=bash)"',
    )  # fmt: skip


def add_config_dir_flag(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-cd", "--config-dir", action="append", metavar="DIR", help="a further conf folder"
    )


def add_config_flags(parser: ArgumentParser) -> None:
    add_config_dir_flag(parser)
    parser.add_argument(
        "-cn", "--config-name", metavar="NAME", help="start from NAME.yaml, not config.yaml"
    )
    parser.add_argument(
        "-cp", "--config-path", metavar="DIR", help="the folder of the config to start from"
    )


def add_showing_flags(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-c", "--cfg", choices=["job", "hydra", "all"], metavar="job",
        help="print the config and run nothing",
    )  # fmt: skip
    parser.add_argument("-p", "--package", metavar="KEY", help="with --cfg: only this part")
    parser.add_argument("--resolve", action="store_true", help="with --cfg: fill in ${...}")
    parser.add_argument("-i", "--info", nargs="?", const="all", help=SUPPRESS)


def as_words(options: Namespace) -> list[str]:
    """The settings that --config-dir, --config-path and --config-name stand for."""
    given = vars(options)
    folders, name = given.get("config_dir") or [], given.get("config_name")
    if folder := given.get("config_path"):
        folders, name = [folder, *folders], f"{folder}/{name or 'config'}"
    words = [f"conf_dir={_quoted(folder)}" for folder in folders]
    return words if name is None else [*words, f"config_name={_quoted(name)}"]


def command_of(options: Namespace) -> str:
    """The module in `commands` that answers."""
    given = vars(options)
    if options.version:
        return "version"
    if options.shell_completion:
        return "completion"
    if given.get("info") or given.get("cfg") in ("hydra", "all"):
        raise UserError(
            "Hydra only composes the config here, and has no settings of its own to show. "
            "--cfg job prints the config, --dry-run the work, and `rsm-bench list` the groups."
        )
    if given.get("cfg"):
        if options.dry_run:
            raise UserError("Give either --cfg job, for the config, or --dry-run, for the work.")
        return "show_config"
    if given.get("package") or given.get("resolve"):
        raise UserError("--package and --resolve change what --cfg job prints. Add --cfg job.")
    return options.command


def _quoted(text: str) -> str:
    """As a string in Hydra's grammar, where backslashes are doubled only before a quote."""
    escaped = re.sub(r"(\\+)(?='|$)", r"\1\1", text).replace("'", r"\'")
    return f"'{escaped}'"
