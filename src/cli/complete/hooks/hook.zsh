#compdef @PROGRAMS@
# Tab completion for @PROGRAMS@, from `sask completions zsh`.
# sask's reply is read as data. No part of it is expanded or evaluated.

_sask_complete() {
    local before="${(j: :)words[1,CURRENT-1]} $QIPREFIX$PREFIX" after=" ${(j: :)words[CURRENT+1,-1]}"
    local -a reply whole unfinished
    reply=("${(@f)$(command sask __complete "$service" "$before" "$after" 2>/dev/null)}")

    if [[ $reply[1] != words ]]; then
        [[ -n $reply[2] ]] && compset -p $#reply[2]
        if [[ $reply[1] == folders ]]; then _files -/; else _files; fi
        return
    fi

    compset -p $(( $#PREFIX - $#reply[3] ))
    local line value about
    for line in "${(@)reply[4,-1]}"; do
        value=${line%%$'\t'*} about=${line#*$'\t'}
        line=${value//:/\\:}${about:+:$about}
        if [[ $value == *[=:] ]]; then unfinished+=("$line"); else whole+=("$line"); fi
    done
    _describe -V value whole -- unfinished -S ''
}

if (( ! $+functions[compdef] )); then
    autoload -Uz compinit && compinit -i
fi
compdef _sask_complete @PROGRAMS@

# Loaded from $fpath, this file is itself the first completion.
if [[ $zsh_eval_context[-1] == loadautofunc ]]; then
    _sask_complete "$@"
fi
