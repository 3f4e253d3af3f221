bashcompletiondir = $(datadir)/bash-completion/completions
dist_bashcompletion_DATA = %D%/opsample.bash
