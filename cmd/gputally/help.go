package main

import (
	"fmt"
	"strings"

	"github.com/alecthomas/kingpin/v2"

	"github.com/gputally/gputally/internal/suggest"
)

// usageTemplate puts examples first. A command's are its long help.
const usageTemplate = `{{with .Context.SelectedCommand -}}
usage: {{$.App.Name}} {{.FullCommand}}{{if .Commands}} <command>{{end}} {{.FlagSummary}}
{{- range .Args}} {{if .Required}}<{{.Name}}>{{else}}[<{{.Name}}>]{{end}}{{end}}

{{.Help|Wrap 0}}
{{with .HelpLong}}Examples:{{.}}

{{end -}}
{{else -}}
usage: {{.App.Name}} [<command>] [<flags>]

{{.App.Help|Wrap 0}}
Examples:
  gputally demo                     try it on a made-up fleet
  gputally report                   what the cluster of your kubeconfig wastes
  gputally explain vision/train     why a job waits
  gputally report --help            a command's flags and examples

{{end -}}
{{$commands := .App.FlattenedCommands}}{{with .Context.SelectedCommand}}{{$commands = .FlattenedCommands}}{{end -}}
{{with $commands}}Commands:
{{range .}}  {{.FullCommand}}{{if .Default}} (the default){{end}}
{{.Help|Wrap 6}}{{end}}
{{end -}}
{{with .Context.Args}}Arguments:
{{.|ArgsToTwoColumns|FormatTwoColumns}}
{{end -}}
Flags:
{{.Context.Flags|FlagsToTwoColumns|FormatTwoColumns -}}
`

// explainParseError names the command or flag that a mistyped one was meant to be.
func explainParseError(app *kingpin.Application, args []string, err error) error {
	var commandNames []string
	for _, command := range app.Model().Commands {
		commandNames = append(commandNames, command.Name)
	}
	if len(args) > 0 && !strings.HasPrefix(args[0], "-") && app.GetCommand(args[0]) == nil {
		return fmt.Errorf("there is no command %q; %s", args[0], suggest.Hint(args[0], commandNames, "choose from "+strings.Join(commandNames, ", ")))
	}
	parsed, syntaxErr := app.ParseContext(args)
	if syntaxErr == nil {
		return badValue(parsed, err)
	}
	if flag, unknown := strings.CutPrefix(err.Error(), "unknown long flag "); unknown && parsed != nil && parsed.SelectedCommand != nil {
		var flagNames []string
		for _, known := range append(app.Model().Flags, parsed.SelectedCommand.Model().Flags...) {
			flagNames = append(flagNames, "--"+known.Name)
		}
		if hint := suggest.Hint(strings.Trim(flag, "'"), flagNames, ""); hint != "" {
			return fmt.Errorf("there is no flag %s; %s", strings.Trim(flag, "'"), hint)
		}
	}
	return err
}
