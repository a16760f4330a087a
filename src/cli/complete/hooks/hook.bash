# Tab completion for @PROGRAMS@, from `sask completions bash`.
# sask's reply is read as data. No part of it is expanded or evaluated.

_sask_complete() {
    local kind stem value
    COMPREPLY=()
    {
        IFS= read -r kind && IFS= read -r _ && IFS= read -r stem || kind=files
        # $2 is the text that readline replaces. It starts after the word's last = or :.
        while IFS=$'\t' read -r value _; do
            COMPREPLY+=("$2${value#"$stem"}")
        done
    } < <(command sask __complete "$1" "${COMP_LINE:0:COMP_POINT}" "${COMP_LINE:COMP_POINT}" 2>/dev/null)

    case $kind in
        files) compopt -o bashdefault -o default ;;
        folders) compopt -o dirnames ;;
        *) [[ ${#COMPREPLY[@]} == 1 && ${COMPREPLY[0]} == *[=:] ]] && compopt -o nospace ;;
    esac 2>/dev/null
    return 0
}

complete -F _sask_complete @PROGRAMS@
