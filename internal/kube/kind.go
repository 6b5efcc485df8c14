// Package kube turns Kubernetes objects into the fleet's plain types. Objects
// reach a Store from live watches or from files, and are cut down on arrival to
// the little that is needed. A View is the Store at one moment.
package kube

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/gputally/gputally/internal/fleet"
)

// Kind is a kind of object that a Store keeps.
type Kind struct {
	Source   fleet.Source
	Group    string
	Kind     string
	Resource string
	Versions []string // the preferred one first

	// Convert turns one object into the value that is kept, which must never
	// change afterwards. A nil value keeps nothing. An error is counted and
	// logged, and a value that comes with it is still kept.
	Convert func(json []byte) (any, error)

	// convertProto is Convert for protobuf, which is several times cheaper to
	// read. Only the kinds that make up most of the traffic have it.
	convertProto func(message []byte) (any, error)
	essential    bool // there is no View without it
	auxiliary    bool // its source works without it
}

// Kinds returns the kinds that this package reads itself.
func Kinds() []*Kind {
	return []*Kind{
		Nodes, Pods, Namespaces, PriorityClasses,
		ResourceSlices, ResourceClaims, ResourceClaimTemplates, DeviceClasses,
	}
}

// String returns the name by which kubectl and RBAC know the resource.
func (k *Kind) String() string { return k.groupResource().String() }

func (k *Kind) groupResource() schema.GroupResource {
	return schema.GroupResource{Group: k.Group, Resource: k.Resource}
}

func (k *Kind) id() schema.GroupKind { return schema.GroupKind{Group: k.Group, Kind: k.Kind} }

// fromJSON makes a Convert of a function on the decoded object.
func fromJSON[T any](convert func(*T) (any, error)) func([]byte) (any, error) {
	return func(data []byte) (any, error) {
		var object T
		if err := Decode(data, &object); err != nil {
			return nil, err
		}
		return convert(&object)
	}
}

// fromProto is fromJSON for protobuf.
func fromProto[T any, P interface {
	*T
	Unmarshal([]byte) error
}](convert func(P) (any, error)) func([]byte) (any, error) {
	return func(message []byte) (any, error) {
		object := P(new(T))
		if err := object.Unmarshal(message); err != nil {
			return nil, err
		}
		return convert(object)
	}
}

// Meta is the part of an object's metadata that a Convert may need.
type Meta struct {
	Namespace         string                  `json:"namespace"`
	Name              string                  `json:"name"`
	UID               string                  `json:"uid"`
	Labels            map[string]string       `json:"labels"`
	Annotations       map[string]string       `json:"annotations"`
	CreationTimestamp metav1.Time             `json:"creationTimestamp"`
	DeletionTimestamp *metav1.Time            `json:"deletionTimestamp"`
	OwnerReferences   []metav1.OwnerReference `json:"ownerReferences"`
}

// Owner returns the object's controller, else its first owner, else the zero Owner.
func (m *Meta) Owner() fleet.Owner {
	owner := controllerOf(m.OwnerReferences)
	if owner == (fleet.Owner{}) && len(m.OwnerReferences) > 0 {
		return ownerOf(m.OwnerReferences[0])
	}
	return owner
}

// KeptAnnotations returns gputally's own annotations and the schedulers'.
func (m *Meta) KeptAnnotations() map[string]string { return keptAnnotations(m.Annotations) }

func controllerOf(references []metav1.OwnerReference) fleet.Owner {
	for _, reference := range references {
		if reference.Controller != nil && *reference.Controller {
			return ownerOf(reference)
		}
	}
	return fleet.Owner{}
}

func ownerOf(r metav1.OwnerReference) fleet.Owner {
	return fleet.Owner{APIVersion: r.APIVersion, Kind: r.Kind, Name: r.Name, UID: string(r.UID)}
}

func keptAnnotations(all map[string]string) map[string]string {
	var kept map[string]string
	for name, value := range all {
		if isKeptAnnotation(name) {
			if kept == nil {
				kept = map[string]string{}
			}
			kept[name] = value
		}
	}
	return kept
}

func isKeptAnnotation(name string) bool {
	switch prefix, rest, _ := strings.Cut(name, "/"); prefix {
	case "gputally.io", "scheduling.k8s.io", "scheduling.volcano.sh", "kueue.x-k8s.io":
		return true
	case "volcano.sh":
		return rest == "task-spec" || rest == "job-name" || rest == "queue-name"
	}
	return false
}
