package main

import (
	"context"

	"github.com/alecthomas/kingpin/v2"

	"github.com/gputally/gputally/internal/report"
	"github.com/gputally/gputally/internal/terminal"
)

func addReport(app *kingpin.Application, actions commands) {
	cmd := app.Command("report", "Show what the cluster holds, wastes and waits for.")
	flags := addSourceFlags(cmd)
	output := cmd.Flag("output", "Format of the report.").Short('o').Default("table").Enum("table", "metrics")
	watch := cmd.Flag("watch", "Watch the cards for this long first.").Default("0s").Duration()

	actions[cmd.FullCommand()] = func(ctx context.Context, env environment) error {
		s, err := flags.open(env)
		if err != nil {
			return err
		}
		l, err := s.read(ctx, env, *watch)
		if err != nil {
			return err
		}
		if *output == "metrics" {
			return s.engine.WriteMetrics(env.stdout)
		}
		return report.Write(env.stdout, l, report.Options{Terminal: terminal.Of(env.stdout)})
	}
}
