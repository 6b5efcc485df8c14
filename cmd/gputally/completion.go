package main

import (
	"context"
	"io"

	"github.com/alecthomas/kingpin/v2"
)

// bashCompletion asks the binary, as kingpin's own script does. That one offers
// no commands where there is a default command, and nothing after --flag=. With
// no reply, the shell completes file names.
const bashCompletion = `_gputally() {
    local current=${COMP_WORDS[COMP_CWORD]} word words=()
    [[ $current == = ]] && current=
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        [[ $word == = ]] || words+=("$word")
    done
    [[ $current == -* ]] && words+=(--)
    case " ${words[*]}" in *[.-]file | *--kubeconfig | *--dir) COMPREPLY=(); return ;; esac
    COMPREPLY=($(compgen -W "$("${COMP_WORDS[0]}" --completion-bash "${words[@]}" 2>/dev/null)" -- "$current"))
}
complete -F _gputally -o default gputally
`

const zshCompletion = `#compdef gputally
_gputally() {
    local -a before=(${=${words[2,CURRENT-1]//=/ }})
    if compset -P '--*='; then before+=(${IPREFIX%=}); elif [[ $PREFIX == -* ]]; then before+=(--); fi
    case $before[-1] in *[.-]file | --kubeconfig | --dir) _files; return ;; esac
    compadd -- $($words[1] --completion-bash $before 2>/dev/null)
}
compdef _gputally gputally
`

func addCompletion(app *kingpin.Application, actions commands) {
	cmd := app.Command("completion", "Print the script that completes commands and flags in a shell.").HelpLong(`
  source <(gputally completion bash)    in ~/.bashrc
  source <(gputally completion zsh)     in ~/.zshrc, after compinit`)
	shell := choice{noun: "completion for", options: []string{"bash", "zsh"}}
	cmd.Arg("shell", "bash or zsh.").Required().HintOptions(shell.options...).SetValue(&shell)

	actions[cmd.FullCommand()] = func(_ context.Context, env environment) error {
		_, err := io.WriteString(env.stdout, map[string]string{"bash": bashCompletion, "zsh": zshCompletion}[shell.chosen])
		return err
	}
}
