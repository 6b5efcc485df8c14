package report

import (
	"slices"

	"github.com/gputally/gputally/internal/fit"
	"github.com/gputally/gputally/internal/fleet"
	"github.com/gputally/gputally/internal/health"
	"github.com/gputally/gputally/internal/ledger"
	"github.com/gputally/gputally/internal/remedy"
	"github.com/gputally/gputally/internal/terminal"
)

// step is the commands that serve one purpose.
type step struct {
	purpose  string
	commands []string
}

// newStep fills the templates that a workload's kind has.
func newStep(purpose string, w *ledger.Workload, templates ...remedy.Template) step {
	s := step{purpose: purpose}
	for _, template := range templates {
		if template != "" {
			s.commands = append(s.commands, template.Fill(map[string]string{
				remedy.FieldNamespace: w.Namespace, remedy.FieldKind: w.Kind, remedy.FieldWorkload: w.Name, remedy.FieldPool: w.Pool,
			}))
		}
	}
	return s
}

func (e explanation) drawCommands() {
	e.Heading("Commands", "")
	for _, s := range slices.Concat(ownSteps(e.source), e.waitSteps(), cordonSteps(e.source)) {
		if len(s.commands) > 0 {
			e.Line(terminal.Dim.Of("# " + s.purpose))
		}
		for _, command := range s.commands {
			e.Line(terminal.Text(command))
		}
	}
}

func commandsOf(w *ledger.Workload) remedy.Commands { return remedy.ForWorkload(w.Kind, w.Scheduler) }

func ownSteps(w *ledger.Workload) []step {
	c := commandsOf(w)
	if !slices.ContainsFunc(w.Pods, func(pod *fleet.Pod) bool { return pod.Node != "" }) {
		c.Logs = ""
	}
	steps := []step{newStep("look at it", w, c.YAML, c.Events, c.Logs)}
	switch w.State {
	case fleet.WorkloadSuspended:
		steps = append(steps, newStep("resume it", w, c.Resume))
	case fleet.WorkloadIdle, fleet.WorkloadLeftover:
		steps = append(steps, releaseSteps(w, "it")...)
	default:
	}
	return steps
}

// releaseSteps are the only source of commands that end a workload. They are
// given for one that is not kept, and that is shown to do no work at all.
func releaseSteps(w *ledger.Workload, name string) []step {
	if w.Keep || slices.ContainsFunc(w.Entries, func(e *ledger.Entry) bool { return e.State != ledger.Idle }) {
		return nil
	}
	c := commandsOf(w)
	if c.Suspend == "" || w.State == fleet.WorkloadLeftover {
		return []step{newStep("delete "+name, w, c.Delete)}
	}
	return []step{newStep("stop "+name+", which ends its pods", w, c.Suspend), newStep("or delete it for good", w, c.Delete)}
}

func (e explanation) waitSteps() []step {
	w := e.source
	queue := remedy.ForQueue(w.Scheduler)
	var steps []step
	switch exists := slices.ContainsFunc(e.ledger.Pools, func(pool *ledger.Pool) bool { return pool.Name == w.Pool }); {
	case exists && e.Cause == fit.QueueClosed:
		steps = append(steps, newStep("look at its queue", w, queue.YAML), newStep("open its queue", w, queue.Open))
	case exists && (e.Cause == fit.Quota || e.Cause == fit.TooLarge):
		steps = append(steps, newStep("look at the limits of its queue", w, queue.YAML))
	case e.Cause == fit.Priority:
		steps = append(steps, newStep("raise its priority, with a priority class for CLASS", w, commandsOf(w).Priority))
	}
	for _, blocker := range w.BlockedBy {
		steps = append(steps, releaseSteps(blocker, shortName(blocker))...)
	}
	return steps
}

func cordonSteps(w *ledger.Workload) []step {
	critical := filter(w.Entries, func(e *ledger.Entry) bool { return e.Level == health.Critical && !e.Node.Cordoned })
	nodes := distinct(collect(critical, func(e *ledger.Entry) string { return e.Node.Name }))
	return []step{{"keep new work away from a critical card", collect(nodes, func(node string) string {
		return remedy.Cordon.Fill(map[string]string{remedy.FieldNode: node})
	})}}
}
