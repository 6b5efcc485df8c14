package main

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
