bashcompletiondir = $(datadir)/bash-completion/completions
dist_bashcompletion_DATA = %D%/opsample.bash

zshcompletiondir = $(datadir)/zsh/site-functions
dist_zshcompletion_DATA = %D%/_opsample
