"""`-sc install=SHELL` prints a script that asks `-sc query=SHELL` for the words that fit."""

import os
import re
import shlex
from argparse import Namespace
from contextlib import suppress

from rsm_bench.commands.suggestions import suggestions
from rsm_bench.errors import UserError, unknown

_SCRIPTS = {
    "install": {
        "bash": """\
_rsm_bench() {
    local IFS=$'\\n' reply
    COMPREPLY=()
    while read -r reply; do COMPREPLY+=("$reply"); done <<< "$(
        COMP_LINE="${COMP_LINE:0:COMP_POINT}" COMP_WORD="$2" rsm-bench -sc query=bash 2>/dev/null
    )"
    [[ $COMPREPLY ]] || COMPREPLY=()
}
complete -o nospace -F _rsm_bench rsm-bench""",
        "zsh": """\
_rsm_bench() {
    local -a found
    local line="${words[1,CURRENT-1]} ${(q)${(Q)PREFIX}}"
    found=(${(f)"$(COMP_LINE=$line rsm-bench -sc query=zsh 2>/dev/null)"})
    compadd -S '' -- ${(M)found:#*[=./]}
    compadd -- ${found:#*[=./]}
}
(( $+functions[compdef] )) || { autoload -Uz compinit && compinit }
compdef _rsm_bench rsm-bench""",
        "fish": """\
function _rsm_bench
    set -lx COMP_LINE (commandline -cp)
    rsm-bench -sc query=fish 2>/dev/null
end
complete -c rsm-bench -f -a '(_rsm_bench)'""",
    },
    "uninstall": {
        "bash": "complete -r rsm-bench; unset -f _rsm_bench",
        "zsh": "compdef -d rsm-bench; unfunction _rsm_bench",
        "fish": "complete -e -c rsm-bench; functions -e _rsm_bench",
    },
}


def main(options: Namespace) -> int:
    action, _, shell = options.shell_completion.partition("=")
    if action not in (*_SCRIPTS, "query") or options.words:
        raise UserError("-sc takes install=SHELL or uninstall=SHELL, and nothing else.")
    if shell not in _SCRIPTS["install"]:
        raise unknown("shell", shell, _SCRIPTS["install"])
    if action != "query":
        print(_SCRIPTS[action][shell])
        return 0
    words, is_quoted = _words(os.environ.get("COMP_LINE", ""))
    for suggestion in suggestions(words[1:-1], words[-1]):
        print(_for_bash(suggestion, words[-1], is_quoted) if shell == "bash" else suggestion)
    return 0


def _words(line: str) -> tuple[list[str], bool]:
    """The words up to the cursor, of which the last may be empty, and whether a quote is open."""
    for closing in "", "'", '"':
        with suppress(ValueError):
            *earlier, last = shlex.split(f"{line}_{closing}")  # the mark keeps an empty last word
            return [*earlier, last[:-1]], bool(closing)
    return [""], False


def _for_bash(suggestion: str, word: str, is_quoted: bool) -> str:
    """Bash replaces only what follows the last = or open quote, and escapes nothing itself."""
    replaced = os.environ.get("COMP_WORD", word).replace("\\", "")
    ending = suggestion[len(word) - len(replaced) :]
    if is_quoted:
        return ending
    escaped = re.sub(r"""([\s'"()&;|<>$`!*?\\])""", r"\\\1", ending)
    is_finished = not suggestion.endswith(("=", ".", "/")) and "[" not in suggestion
    return f"{escaped} " if is_finished else escaped
