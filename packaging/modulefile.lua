-- The Lmod modulefile for sask.

local root = myFileName():match("^(.*)/modulefiles/sask/[^/]*$")

whatis("Name: sask")
whatis("Version: " .. myModuleVersion())
whatis("Description: An offline assistant for Slurm login nodes")
help([[
sask turns the description of a job into an sbatch line that fits this cluster. Try:

  sask which partition for 2 hours on 8 cores
  sask check job.sh
  man sask
]])

setenv("SASK_ROOT", root)
prepend_path("PATH", pathJoin(root, "bin"))
-- Without MANPATH, man finds the pages through PATH, and setting it would hide the system's own.
if os.getenv("MANPATH") then
    prepend_path("MANPATH", pathJoin(root, "share/man"))
end

local completion = {
    bash = [[case $- in *i*) . "$SASK_ROOT/share/bash-completion/completions/sask" ;; esac]],
    zsh = [[case $- in *i*) . "$SASK_ROOT/share/zsh/site-functions/_sask" ;; esac]],
    fish = [[if status is-interactive; source "$SASK_ROOT/share/fish/vendor_completions.d/sask.fish"; end]],
}
if completion[myShellName()] then
    execute({ cmd = completion[myShellName()], modeA = { "load" } })
end
