package kube

import "github.com/gputally/gputally/internal/fleet"

// Namespace is what is kept of a namespace.
type Namespace struct {
	Name        string
	Labels      map[string]string
	Annotations map[string]string // as Meta.KeptAnnotations
}

// Namespaces are kept as *Namespace.
var Namespaces = &Kind{
	Source: fleet.SourceKubernetes, Kind: "Namespace", Resource: "namespaces", Versions: []string{"v1"},
	Convert: fromJSON(func(object *struct {
		Meta `json:"metadata"`
	}) (any, error) {
		return &Namespace{Name: object.Name, Labels: object.Labels, Annotations: object.KeptAnnotations()}, nil
	}),
}
