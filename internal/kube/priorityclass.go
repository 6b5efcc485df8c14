package kube

import (
	schedulingv1 "k8s.io/api/scheduling/v1"

	"github.com/gputally/gputally/internal/fleet"
)

// PriorityClass is what is kept of a priority class.
type PriorityClass struct {
	Name          string
	Value         int32
	GlobalDefault bool
}

// PriorityClasses are kept as *PriorityClass.
var PriorityClasses = &Kind{
	Source: fleet.SourceKubernetes, Group: schedulingv1.GroupName,
	Kind: "PriorityClass", Resource: "priorityclasses", Versions: []string{"v1"},
	Convert: fromJSON(func(class *schedulingv1.PriorityClass) (any, error) {
		return &PriorityClass{Name: class.Name, Value: class.Value, GlobalDefault: class.GlobalDefault}, nil
	}),
}
