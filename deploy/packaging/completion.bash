# Completion for covfarm. Commands, options and their values all come from its --help.
# shellcheck shell=bash

_covfarm_words() {
    mapfile -t COMPREPLY < <(compgen -W "$1" -- "$cur")
}

# usage: _covfarm_value PLACEHOLDER        completes $cur as the value of an option
_covfarm_value() {
    case $1 in
    DIR*) _filedir -d ;;
    [[:lower:]]*) _covfarm_words "${1//|/ }" ;;
    N | I/N | SECONDS | SLOTS | NAME* | HOST* | REGEX) ;;
    *) _filedir ;;
    esac
}

_covfarm() {
    # shellcheck disable=SC2034 # _init_completion sets them all
    local cur prev words cword split
    _init_completion -s || return

    if ((cword == 1)); then
        _covfarm_words "$("$1" --help 2> /dev/null | sed -En 's/^  ([a-z-]+) .*/\1/p')"
        return
    fi

    local help verbs placeholder=
    help=$("$1" "${words[1]}" --help 2> /dev/null)
    if [[ $prev =~ ^--?[a-z-]+$ ]]; then
        placeholder=$(sed -En "s/^  ((-., )?$prev|$prev, (--[a-z-]+))=([^ ]+).*/\4/p" <<< "$help")
    fi
    # The usage line has them in lower case, as in "[OPTION…] add NAME | list".
    verbs=$(sed -En '2 { s/^[^]]*\]//; s/[^[:lower:]]+/ /g; p }' <<< "$help")
    if [[ $placeholder ]]; then
        _covfarm_value "$placeholder"
    elif [[ $cur == -* ]]; then
        _covfarm_words "$(sed -En '/^  --help-/d; s/^  (-., )?(--[a-z-]+).*/\2/p' <<< "$help")"
    elif [[ ${verbs// /} ]] && ((cword == 2)); then
        _covfarm_words "$verbs"
    else
        _filedir
    fi
}

complete -F _covfarm covfarm
