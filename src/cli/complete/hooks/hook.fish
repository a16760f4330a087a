# Tab completion for @PROGRAMS@, from `sask completions fish`.
# sask's reply is read as data. No part of it is expanded or evaluated.

function __sask_complete --argument-names program
    set -l before (commandline --current-process --cut-at-cursor | string collect)
    set -l line (commandline --current-process | string collect)
    set -l after (string sub --start (math (string length -- "$before") + 1) -- "$line" | string collect)
    set -l reply (command sask __complete $program "$before" "$after" 2>/dev/null)

    # A command that fish does not know gets its usual file names.
    set -l token (commandline --current-token --cut-at-cursor)
    set -l paths "__sask_no_such_command $token"
    switch "$reply[1]"
        case words
            for candidate in $reply[4..]
                printf '%s%s\n' "$reply[2]" $candidate
            end
        case folders
            complete --do-complete "$paths" | string match --entire --regex '/(\t|$)'
        case '*'
            complete --do-complete "$paths"
    end
end

for program in @PROGRAMS@
    complete --command $program --erase
    complete --command $program --no-files --keep-order --arguments "(__sask_complete $program)"
end
